#pragma once

#include "arrays/array_tensor.h"
#include "core/rules/elementwise_ops.h"

namespace lanewise::python {

/// Runs an op on the tensors from `hold_operands`, into `out` or, if that is None, a new array.
py::object run_elementwise(Op op, ArrayTensor* inputs, py::handle out);

/// A numeric array as another type. Unlike NumPy's cast, this never warns of an overflow.
py::object cast_array(const char* op, py::object array, DataType type);

}  // namespace lanewise::python
