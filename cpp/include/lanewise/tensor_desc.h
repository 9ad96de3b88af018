#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "lanewise/data_type.h"
#include "lanewise/export.h"
#include "lanewise/itensor.h"
#include "lanewise/quantization_info.h"
#include "lanewise/tensor_info.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

/// What inference knows of a tensor: its type, and as much of its shape as can be told.
struct LANEWISE_API TensorDesc {
  static constexpr int64_t kUnknown = -1;

  TensorDesc() = default;
  TensorDesc(const TensorShape& extents, DataType type, QuantizationInfo scales = {})
      : shape(extents), data_type(type), quantization(std::move(scales)) {}
  /// `std::nullopt` gives an unknown rank. A template, so that `{}` means a scalar's shape.
  template <class = void>
  TensorDesc(const std::optional<TensorShape>& extents, DataType type, QuantizationInfo scales = {})
      : shape(extents), data_type(type), quantization(std::move(scales)) {}
  explicit TensorDesc(const ITensorInfo& info);
  /// Of a tensor whose values are known too. It must outlive the description's use.
  static TensorDesc constant(const ITensor& tensor);

  /// The same type, with another shape and no value.
  template <class = void>
  TensorDesc with_shape(const std::optional<TensorShape>& extents) const {
    TensorDesc desc = *this;
    desc.shape = extents;
    desc.value = nullptr;
    return desc;
  }
  TensorDesc with_shape(const TensorShape& extents) const {
    return with_shape(std::make_optional(extents));
  }
  /// Whether the rank and every extent are known.
  bool is_shape_known() const;
  /// A dense tensor of this description. Throws Error unless the shape is known.
  TensorInfo to_info() const;

  /// By type and shape. Values are not compared.
  bool operator==(const TensorDesc& other) const;
  bool operator!=(const TensorDesc& other) const { return !(*this == other); }

  /// Empty for an unknown rank. An extent may be kUnknown.
  std::optional<TensorShape> shape;
  DataType data_type = DataType::UNKNOWN;
  /// For a quantized type.
  QuantizationInfo quantization;
  /// For DataType::BYTES: the size of an element, and optionally the host's name for its type,
  /// which built-in operators compare and carry along.
  size_t opaque_size = 0;
  std::string opaque_name;
  /// The data of an input that is constant, with any strides; else null.
  const ITensor* value = nullptr;
};

/// "float32 (2, ?)", or "float32 of unknown rank".
LANEWISE_API std::string to_string(const TensorDesc& desc);

}  // namespace lanewise
