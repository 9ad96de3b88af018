#include "python_calls.h"

#include "core/errors.h"
#include "gil.h"

namespace lanewise::python {
namespace {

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
