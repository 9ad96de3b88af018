#pragma once

#include <initializer_list>

#include "arrays/arguments.h"
#include "lanewise/itensor.h"
#include "numpy_api.h"

namespace lanewise::python {

/// Anything that NumPy can view as an array of plain data. An ndarray is not copied.
py::object plain_array(Name name, py::handle value);

/// The same, of a type that kernels compute with, and so in native byte order.
py::object numeric_array(Name name, py::handle value);

/// `array` as another dtype, converted by NumPy; itself if it has that dtype.
py::object converted(py::object array, py::handle dtype);

/// A NumPy array as a kernel's tensor. It holds a reference, so it must die with the GIL held.
class ArrayTensor final : public ITensor {
 public:
  ArrayTensor() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the info.
  /// From the result of `plain_array` or `numeric_array`.
  explicit ArrayTensor(py::object array) { hold(std::move(array)); }

  ITensorInfo* info() const override { return &info_; }
  uint8_t* buffer() const override { return is_scalar_ ? scalar_ : buffer_; }
  std::byte* origin() const {
    return reinterpret_cast<std::byte*>(buffer()) + info_.offset_first_element_in_bytes();
  }
  bool has_memory() const { return array_ || is_scalar_; }
  const py::object& array() const { return array_; }
  py::handle dtype() const { return dtype_of(array_); }

  void hold(py::object array);
  /// Holds a copy of one numeric element, and no array.
  void hold_scalar(const void* element, DataType type);
  /// The same for a double, cast to `type`.
  void hold_real(double value, DataType type);
  /// Holds the caller's `out`, which must be a writable array of this dtype. Kernels check the
  /// rest.
  void hold_output(Name name, py::handle out, py::handle dtype);
  /// Describes a result, in the memory order of `inputs`, for `allocate` to make after validation.
  void describe_output(const TensorShape& shape, py::handle dtype,
                       std::initializer_list<const ITensorInfo*> inputs = {});
  /// Makes the array, unless `out` gave one.
  void allocate(py::handle dtype);
  /// Makes the array that `info` describes. Only `array` and `origin` are of use from then on.
  void allocate(const ITensorInfo& info, py::handle dtype);

  /// Takes an array of integer codes to be quantized, by `Quantization._spec`; None does nothing.
  void set_quantization(py::handle spec);
  /// Replaces an input by a copy if writing `output` could change it before it has been read.
  void protect_from(const ArrayTensor& output, bool may_alias_exactly = true);

 private:
  py::object array_;
  mutable TensorInfo info_;
  uint8_t* buffer_ = nullptr;
  bool is_scalar_ = false;
  mutable uint8_t scalar_[8] = {};
};

}  // namespace lanewise::python
