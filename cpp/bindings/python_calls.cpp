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

py::handle imported(Imported& cache, const char* module, const char* name) {
  if (PyObject* known = cache) return known;
  const py::object found =
      checked(sleeping_if_unwound([module] { return PyImport_ImportModule(module); }));
  // Two threads may both get here, and find the same object.
  return cache = py::object(found.attr(name)).release().ptr();
}

}  // namespace lanewise::python
