#pragma once

#include <cstddef>

#include "kernels/common/cpu_kernel.h"

namespace lanewise {

/// Throws Error if a tensor of signed integers, which is not empty, holds a negative one: a power
/// of integers refuses it.
void check_exponents(const ITensorInfo& exponents, std::byte* origin, Isa isa,
                     const WindowSplitter* splitter);

}  // namespace lanewise
