#pragma once

#include "arrays/array_tensor.h"
#include "core/rules/elementwise_ops.h"

namespace lanewise::python {

/// Makes tensors of an op's arguments. A Python int or float is weak, as in NumPy 2: it takes the
/// type that the op runs in, and an int that does not fit raises OverflowError. A bound of `clip`
/// may be None.
void hold_operands(Op op, const py::handle* values, ArrayTensor* tensors);

}  // namespace lanewise::python
