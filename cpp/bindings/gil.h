#pragma once

#include <exception>

#include "lanewise/icpp_kernel.h"
#include "numpy_api.h"

namespace lanewise::python {

/// Takes the GIL back. A daemon thread that finds the interpreter gone sleeps until the process
/// ends: Python would unwind it, and destructors would then touch objects without the GIL.
void restore_gil(PyThreadState* state);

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
  restore_gil(state);
  if (failure) std::rethrow_exception(failure);
}

/// Runs a kernel's whole window: on the default scheduler and without the GIL, unless it is small.
void run_kernel(ICPPKernel& kernel, ITensorPack& pack);

}  // namespace lanewise::python
