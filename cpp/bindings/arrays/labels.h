#pragma once

// Kernels pair elements by position. Operands with labels, such as pandas' and xarray's, are
// refused unless their labels pair them in the same way.

#include <algorithm>
#include <cstddef>

#include "arrays/arguments.h"

namespace lanewise::python {

/// A call's arguments as they were given. The first `whole` broadcast against each other, and the
/// rest lie along `axes` of those.
struct Labelled {
  const char* op;
  const py::handle* values;
  size_t count;
  size_t whole;
  const int64_t* axes = nullptr;
  size_t axis_count = 0;
};

void compare_labels(const Labelled& call);

inline bool may_have_several_labelled(const py::handle* values, size_t count) {
  const auto may_have_labels = [](py::handle value) {
    return !PyArray_CheckExact(value.ptr()) && !value.is_none() && !is_weak(value);
  };
  return std::count_if(values, values + count, may_have_labels) > 1;
}

/// Throws TypeError if the labels of two operands disagree. Plain operands cost next to nothing.
inline void check_labels(const Labelled& call) {
  if (may_have_several_labelled(call.values, call.count)) compare_labels(call);
}

}  // namespace lanewise::python
