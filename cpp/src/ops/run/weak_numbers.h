#pragma once

// Numbers among a primitive's inputs, which take the type of the tensors that they are promoted
// with, as Python's scalars do in NumPy.

#include <optional>

#include "core/internal.h"
#include "core/rules/elementwise_ops.h"
#include "registry/operator.h"

namespace lanewise {

/// The op that has a built-in operator's inputs as its arguments.
LANEWISE_INTERNAL std::optional<Op> elementwise_op_of(const Operator& op);

/// The arguments as tensors. Throws Error for an integer that does not fit the type that it takes,
/// and for whatever is neither a tensor nor a number.
ValuePtrList numbers_as_tensors(const Primitive& primitive, ValuePtrList arguments);

}  // namespace lanewise
