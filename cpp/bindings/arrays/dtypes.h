#pragma once

#include <string>

#include "lanewise/data_type.h"
#include "numpy_api.h"

namespace lanewise::python {

/// BYTES for a dtype that kernels do not compute with, byte-swapped ones among them.
DataType data_type_of(py::handle dtype);

/// The dtype that stores a type's elements. Not for BYTES.
py::handle dtype_for(DataType type);

bool are_same_dtype(py::handle a, py::handle b);

/// `str(object)`, for messages.
std::string text(py::handle object);

/// The name of an object's class, for messages.
inline const char* class_name(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace lanewise::python
