#pragma once

#include <chrono>
#include <exception>
#include <thread>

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

}  // namespace lanewise::python
