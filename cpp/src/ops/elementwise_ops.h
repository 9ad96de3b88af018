#pragma once

#include "core/rules/elementwise_ops.h"
#include "ops/kernel_sequence.h"

namespace lanewise {

/// Adds the kernels that run an op on as many inputs as its arity.
void add_elementwise(KernelSequence& kernels, Op op, const ITensor* const* inputs, ITensor* out);

}  // namespace lanewise
