#pragma once

// Calling Python from C++ that may outlive the interpreter, or run without the GIL.

#include <atomic>

#include "numpy_api.h"

namespace lanewise::python {

/// Holds the GIL, on any thread. Throws Error once the interpreter has gone.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

py::object call_with_array(py::handle function, PyObject* const* arguments, size_t count);

/// As `function(arguments...)`, except that a daemon thread that finds the interpreter gone in the
/// middle of it sleeps, as in `sleeping_if_unwound`.
template <class... Handles>
py::object call_python(py::handle function, const Handles&... arguments) {
  PyObject* const pointers[] = {arguments.ptr()...};
  return call_with_array(function, pointers, sizeof...(arguments));
}

using Imported = std::atomic<PyObject*>;

/// An attribute of a module, kept for ever in `cache`, which is static. pybind11's call-once would
/// let go of the GIL in a way that aborts a daemon thread at exit.
py::handle imported(Imported& cache, const char* module, const char* name);

}  // namespace lanewise::python
