#pragma once

// pybind11's dispatcher costs as much as a small kernel, so the eager functions are plain
// METH_FASTCALL functions. Their Python wrappers pass every argument, by position.

#include <cstddef>
#include <utility>

#include "numpy_api.h"

#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

namespace lanewise::python {

/// Runs `body`, which returns a py::object, as the body of a C API function.
template <class Body>
PyObject* translating_exceptions(Body body) {
  try {
    return body().release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
#ifdef __GLIBCXX__
  } catch (abi::__forced_unwind&) {
    throw;  // Python is ending this thread.
#endif
  } catch (...) {
    py::detail::try_translate_exceptions();
  }
  return nullptr;
}

template <auto Function, size_t... Index>
PyObject* fast_call(PyObject* /*self*/, PyObject* const* args, Py_ssize_t count) {
  return translating_exceptions([&] {
    if (count != sizeof...(Index)) throw py::type_error("wrong number of arguments");
    return Function(py::handle(args[Index])...);
  });
}

template <auto Function, size_t... Index>
void def_fast(py::module_& module, const char* name, std::index_sequence<Index...> /*arguments*/) {
  const auto untyped = reinterpret_cast<void (*)()>(&fast_call<Function, Index...>);
  static PyMethodDef definition{name, reinterpret_cast<PyCFunction>(untyped), METH_FASTCALL,
                                nullptr};
  module.add_object(name, checked(PyCFunction_New(&definition, nullptr)));
}

template <class... Arguments>
constexpr size_t arity(py::object (* /*function*/)(Arguments...)) {
  return sizeof...(Arguments);
}

/// Adds a function that takes py::handles and returns a py::object.
template <auto Function>
void def_fast(py::module_& module, const char* name) {
  def_fast<Function>(module, name, std::make_index_sequence<arity(Function)>());
}

}  // namespace lanewise::python
