#pragma once

// What a fused function's body holds in place of an array or a scalar that is not computed yet.
// A flush turns that very object into the real one, so it does not matter who else refers to it.

#include <cstddef>

#include "numpy_api.h"

namespace lanewise::python {

/// Set once, as the module loads.
inline PyTypeObject* lazy_array_type = nullptr;

inline bool is_lazy(py::handle value) { return Py_IS_TYPE(value.ptr(), lazy_array_type); }

/// `index` is its place on this thread's tape.
py::object new_lazy_array(size_t index);
size_t index_of_lazy(py::handle lazy);

/// Moves `real`, a new array or scalar that nothing else refers to, into the lazy one's memory.
void become(py::handle lazy, py::object real);

/// Says that it will never be computed, so that any use of it raises an error.
void abandon(py::handle lazy);

/// Makes a value real if it is lazy: by a flush, or by waiting for the thread whose tape it is on.
void materialize(py::handle value);

void bind_lazy_array(py::module_& module);

}  // namespace lanewise::python
