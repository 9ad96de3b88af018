#pragma once

#include <memory>

#include "lanewise/detail/cpu_kernel.h"

namespace lanewise {

using detail::Cost;
using detail::CpuKernel;
using detail::KernelCall;
using detail::WindowSplitter;

template <class Kernel, class... Arguments>
std::unique_ptr<CpuKernel> configured(const Arguments&... arguments) {
  auto kernel = std::make_unique<Kernel>();
  kernel->configure(arguments...);
  return kernel;
}

/// Of loading and storing this many bytes.
inline Cost moving(size_t bytes) { return {static_cast<double>(bytes)}; }

}  // namespace lanewise
