#pragma once

// The tensors of lanewise.core. Nothing in this folder changes once it is made, so a run that holds
// a reference is safe from whatever other threads do.

#include "arrays/array_tensor.h"

namespace lanewise::python {

/// From `TensorInfo._spec()`: (shape, dtype, quantization). It has no array yet.
ArrayTensor described_by(const py::tuple& spec);

/// An array that is kept between calls, during which its owner may resize or lock it.
class KeptArray {
 public:
  KeptArray(py::handle values, py::handle quantization, bool is_constant);

  py::object array() const { return tensor_.array(); }
  /// Throws Error if that has happened.
  ITensor* usable_as(Name name, bool is_output);

 private:
  PyArrayObject* raw() const { return as_array(tensor_.array()); }

  ArrayTensor tensor_;
  void* data_;
  npy_intp bytes_;
};

}  // namespace lanewise::python
