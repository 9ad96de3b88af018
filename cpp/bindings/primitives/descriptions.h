#pragma once

// Tensors, their descriptions and attribute values, between C++ and lanewise/_operands.py.

#include <list>
#include <vector>

#include "arrays/array_tensor.h"
#include "lanewise/tensor_desc.h"
#include "lanewise/value.h"
#include "python_calls.h"

namespace lanewise::python {

/// Calls a function of lanewise._operands, which handles what is not a plain numeric array.
template <class... Handles>
py::object call_helper(const char* name, const Handles&... arguments) {
  const py::object function = py::module_::import("lanewise._operands").attr(name);
  return call_python(function, arguments...);
}

/// From a `DescTuple`: (shape, dtype, quantization spec, value). `values` keeps the value alive.
TensorDesc desc_from(const char* op, py::handle operand, std::list<ArrayTensor>& values);
/// The reverse, with a read-only value.
py::tuple operand_of(const TensorDesc& desc);

/// What stores the elements.
py::object dtype_in(const TensorDesc& desc);

/// The array, or a QuantizedArray of it if the info says so.
py::object with_quantization(py::object array, const ITensorInfo& info);

/// A read-only array that stays valid however long Python keeps it: a view if the tensor is an
/// ArrayTensor, and else a copy.
py::object readable_array(const ITensor& tensor);
/// Makes `tensor` a new dense array of this description.
void hold_dense(ArrayTensor& tensor, const TensorDesc& desc, py::handle dtype);
/// Takes an array of codes to have the description's quantization, if that has one.
void mark_quantized(ArrayTensor& tensor, const TensorDesc& desc);

/// From what `plain_attributes` gives.
ValuePtr value_from(Name name, py::handle value);
py::object object_of(const ValuePtr& value);

}  // namespace lanewise::python
