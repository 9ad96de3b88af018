#pragma once

// pybind11 and NumPy's C API. module.cpp alone defines LANEWISE_IMPORTS_NUMPY.

#include <pybind11/pybind11.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL lanewise_numpy_api
#ifndef LANEWISE_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

namespace lanewise::python {

namespace py = pybind11;

/// Owns the result of a C API call that returns null with an exception set.
template <class Object>
py::object checked(Object* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(result));
}

inline PyArrayObject* as_array(py::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

inline PyArray_Descr* as_descr(py::handle dtype) {
  return reinterpret_cast<PyArray_Descr*>(dtype.ptr());
}

inline py::handle dtype_of(py::handle array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array)));
}

}  // namespace lanewise::python
