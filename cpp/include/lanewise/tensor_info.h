#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "lanewise/data_type.h"
#include "lanewise/export.h"
#include "lanewise/quantization_info.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

/// A tensor's shape, type and layout, without its data. Not for subclassing: make a TensorInfo.
///
/// Scalars and empty tensors are initialised infos like any other. An output info that is not
/// initialised is filled in by `configure`.
class LANEWISE_API ITensorInfo {
 public:
  /// Describes a dense tensor in C order. `element_size` is needed for DataType::BYTES alone.
  /// Throws Error, changing nothing, on a negative extent or a size of 2^61 bytes or more.
  ITensorInfo& init(const TensorShape& shape, DataType type, size_t element_size = 0);
  /// Describes a tensor with any strides: padded, transposed, reversed or broadcast.
  ITensorInfo& init(const TensorShape& shape, DataType type, const Strides& strides,
                    size_t element_size = 0);
  /// The same. Without this, the one stride in `init(shape, type, {0})` would be an element size.
  ITensorInfo& init(const TensorShape& shape, DataType type,
                    std::initializer_list<int64_t> strides) {
    return strides.size() == 0 ? init(shape, type) : init(shape, type, Strides(strides));
  }

  /// May be set before the info is initialised, to give a future output its scale.
  ITensorInfo& set_quantization_info(const QuantizationInfo& quantization) {
    quantization_ = quantization;
    return *this;
  }
  /// Promises that the values do not change after a function's `prepare()`. False by default.
  ITensorInfo& set_are_values_constant(bool constant) {
    are_values_constant_ = constant;
    return *this;
  }

  bool is_initialized() const { return type_ != DataType::UNKNOWN; }
  DataType data_type() const { return type_; }
  size_t element_size() const { return element_size_; }
  const TensorShape& tensor_shape() const { return shape_; }
  size_t num_dimensions() const { return shape_.size(); }
  int64_t num_elements() const { return num_elements_; }
  const Strides& strides_in_bytes() const { return strides_; }
  const QuantizationInfo& quantization_info() const { return quantization_; }
  bool are_values_constant() const { return are_values_constant_; }

  /// Bytes from the start of the lowest element in memory to the end of the highest.
  size_t total_size() const { return total_size_; }
  /// Where element (0, ..., 0) lies in those bytes: 0 unless a stride is negative.
  size_t offset_first_element_in_bytes() const { return first_element_offset_; }
  /// Where an element lies in those bytes. Throws Error if the tensor has no such element.
  size_t offset_element_in_bytes(const Coordinates& position) const;

 private:
  friend class TensorInfo;

  ITensorInfo() {}  // NOLINT(modernize-use-equals-default): `= default` would zero every axis.
  ITensorInfo(const ITensorInfo&) = default;
  ITensorInfo& operator=(const ITensorInfo&) = default;
  ~ITensorInfo() = default;

  DataType type_ = DataType::UNKNOWN;
  bool are_values_constant_ = false;
  size_t element_size_ = 0;
  int64_t num_elements_ = 0;
  size_t total_size_ = 0;
  size_t first_element_offset_ = 0;
  QuantizationInfo quantization_;
  TensorShape shape_;
  Strides strides_;
};

/// An ITensorInfo that can be made and copied.
class TensorInfo final : public ITensorInfo {
 public:
  /// Not initialised.
  TensorInfo() {}  // NOLINT(modernize-use-equals-default): as above.
  TensorInfo(const TensorShape& shape, DataType type, const QuantizationInfo& quantization = {}) {
    init(shape, type).set_quantization_info(quantization);
  }
  /// With strides in bytes, as for `init`.
  TensorInfo(const TensorShape& shape, DataType type, const Strides& strides,
             const QuantizationInfo& quantization = {}) {
    init(shape, type, strides).set_quantization_info(quantization);
  }
  TensorInfo(const TensorShape& shape, DataType type, std::initializer_list<int64_t> strides,
             const QuantizationInfo& quantization = {}) {
    init(shape, type, strides).set_quantization_info(quantization);
  }
  TensorInfo(const ITensorInfo& other) : ITensorInfo(other) {}  // NOLINT(*-explicit-constructor)
};

}  // namespace lanewise
