#pragma once

#include <chrono>
#include <exception>
#include <initializer_list>
#include <thread>

#include "kernels/common/cpu_kernel.h"
#include "numpy_api.h"

namespace lanewise::python {

/// Runs a call into Python's C API that may take the GIL. A daemon thread that finds the
/// interpreter gone sleeps until the process ends: Python would unwind it, which is the only way
/// that its C functions throw, and destructors would then touch objects without the GIL.
template <class Work>
auto sleeping_if_unwound(Work work) {
  try {
    return work();
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

/// Use this in place of py::gil_scoped_release, whose destructor aborts in that case.
template <class Work>
void without_gil(Work work) {
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  sleeping_if_unwound([state] { PyEval_RestoreThread(state); });
  if (failure) std::rethrow_exception(failure);
}

void run_without_gil(const CpuKernel& kernel, std::byte* const* origins);

/// Runs a kernel on the addresses of its operands, which the caller has checked. Brief work takes
/// about as long as handing the GIL over and back, so it keeps that.
inline void run_kernel(const CpuKernel& kernel, std::byte* const* origins) {
  kernel.cost().is_brief() ? kernel.run_unchecked({origins}) : run_without_gil(kernel, origins);
}

inline void run_kernel(const CpuKernel& kernel, std::initializer_list<std::byte*> origins) {
  run_kernel(kernel, origins.begin());
}

}  // namespace lanewise::python
