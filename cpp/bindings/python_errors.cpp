#include <exception>
#include <new>

#include "bind_functions.h"
#include "lanewise/status.h"

namespace lanewise::python {
namespace {

py::object exception_type(ErrorCode code) {
  const auto builtin = [](PyObject* type) { return py::reinterpret_borrow<py::object>(type); };
  switch (code) {
    case ErrorCode::INVALID_VALUE:
      return builtin(PyExc_ValueError);
    case ErrorCode::INVALID_TYPE:
      return builtin(PyExc_TypeError);
    case ErrorCode::INVALID_AXIS:
      return py::module_::import("numpy.exceptions").attr("AxisError");
    case ErrorCode::OUT_OF_RANGE:
      return builtin(PyExc_IndexError);
    case ErrorCode::LOAD_FAILED:
      return builtin(PyExc_OSError);
    default:
      return builtin(PyExc_RuntimeError);
  }
}

}  // namespace

void bind_errors(py::module_& /*module*/) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const Error& error) {
      py::set_error(exception_type(error.status().error_code()), error.what());
    } catch (const std::bad_alloc&) {
      py::set_error(PyExc_MemoryError, "cannot allocate memory for a copy or a temporary");
    }
  });
}

}  // namespace lanewise::python
