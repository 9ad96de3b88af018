// An eager function cannot read a traced array, and raises TypeError. Only then is the tracer
// asked, so that calls on real arrays pay nothing for it.

#include <atomic>

#include "areas.h"
#include "fast_call.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

/// Null until something has been traced. Never freed.
std::atomic<PyObject*> tracer{nullptr};

}  // namespace

PyObject* offer_to_tracer(PyObject* name, PyObject* const* args, Py_ssize_t count) {
  PyObject* const retry = tracer.load();
  if (retry == nullptr || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return nullptr;
  return translating_exceptions([&] {
    py::error_already_set error;
    const py::tuple arguments(count);
    for (Py_ssize_t i = 0; i < count; ++i) arguments[i] = py::handle(args[i]);
    py::object result = call_python(retry, py::handle(name), arguments, error.value());
    if (result.ptr() != Py_NotImplemented) return result;
    error.restore();
    return py::object();
  });
}

void bind_traced_calls(py::module_& module) {
  module.def("set_tracer", [](py::object retry) { tracer.store(retry.release().ptr()); });
}

}  // namespace lanewise::python
