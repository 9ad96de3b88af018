#include "python_calls.h"

#include <chrono>
#include <thread>

#include "core/errors.h"

namespace lanewise::python {
namespace {

/// Python ends a daemon thread by unwinding it, which is the only way that its C functions throw.
template <class Work>
auto sleeping_if_unwound(Work work) {
  try {
    return work();
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

PyGILState_STATE take_gil() {
  if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) {
    throw Error(runtime_error("Primitive", "expected a running interpreter for a Python operator"));
  }
  return sleeping_if_unwound(PyGILState_Ensure);
}

}  // namespace

WithGil::WithGil() : state_(take_gil()) {}

py::object call_with_array(py::handle function, PyObject* const* arguments, size_t count) {
  return checked(sleeping_if_unwound(
      [&] { return PyObject_Vectorcall(function.ptr(), arguments, count, nullptr); }));
}

}  // namespace lanewise::python
