#pragma once

#include <cstddef>

#include "graph/exec/region.h"
#include "numpy_api.h"

namespace lanewise::python {

using graph::Layout;

/// From its first element, for an array of a rank that kernels take.
Layout layout_of(py::handle array);

inline std::byte* first_element(py::handle array) {
  return static_cast<std::byte*>(PyArray_DATA(as_array(array)));
}

/// Some elements of a real array, which it keeps alive.
struct Region : graph::Region {
  /// `part` counts from the array's first element.
  Region(py::handle owner, const Layout& part);

  /// For all of an array of any type, by its range of addresses alone.
  bool may_overlap_array(py::handle other) const;

  py::object array;
};

}  // namespace lanewise::python
