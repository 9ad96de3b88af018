#pragma once

#include "lanewise/detail/cpu_kernel.h"

namespace lanewise {

using detail::Cost;
using detail::CpuKernel;
using detail::KernelCall;
using detail::WindowSplitter;

/// Of loading and storing this many bytes.
inline Cost moving(size_t bytes) { return {static_cast<double>(bytes)}; }

}  // namespace lanewise
