#pragma once

// What using a value can reach.

#include <cstdint>

#include "fuse/call_arguments.h"
#include "fuse/lazy_array.h"
#include "fuse/rules.h"

namespace lanewise::python {

/// An ndarray or a memmap. Any other subclass has a meaning of its own.
inline bool is_real_array(py::handle value) {
  return PyArray_CheckExact(value.ptr()) || py::type::handle_of(value).is(tracer().memmap);
}

inline bool is_array(py::handle value) { return is_lazy(value) || is_real_array(value); }

inline bool is_sequence(py::handle value) {
  return PyTuple_CheckExact(value.ptr()) || PyList_CheckExact(value.ptr());
}

/// A bool, integer or float of one of NumPy's own types, or a bfloat16.
bool is_numeric_scalar(py::handle value);

/// Whether it holds no array and no other object, and runs none of the user's code.
bool is_inert(py::handle value);

/// Whether looping over it only hands out references, whatever it holds.
inline bool is_container(py::handle value) {
  const PyTypeObject* const type = Py_TYPE(value.ptr());
  return type->tp_iter == PyTuple_Type.tp_iter || tracer().container_types.count(type) != 0;
}

struct Contents {
  bool is_inert() const { return !has_array && !has_foreign; }
  Contents& operator|=(Contents other) {
    has_array = has_array || other.has_array;
    has_foreign = has_foreign || other.has_foreign;
    return *this;
  }

  bool has_array = false;
  /// Something that may run any code, or too much to look through.
  bool has_foreign = false;
};

/// Looks into tuples, lists, dicts, sets and slices.
Contents contents_of(py::handle value);
Contents contents_of(const Arguments& arguments);

/// The elements of an array, or of the arrays in a list or a tuple. Lazy ones count as none.
int64_t size_of(py::handle value);

/// About how many elements a call on real arrays would go through.
int64_t work_of(Rule::Work kind, const Arguments& arguments);

}  // namespace lanewise::python
