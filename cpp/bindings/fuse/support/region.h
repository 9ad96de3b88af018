#pragma once

#include <cstddef>

#include "fuse/support/layout.h"

namespace lanewise::python {

/// Some elements of a real array, which it keeps alive.
struct Region {
  /// `part` counts from the array's first element.
  Region(py::handle owner, const Layout& part);

  bool is_same(const Region& other) const {
    return origin == other.origin && layout.is_shaped_like(other.layout);
  }
  bool may_overlap(const Region& other) const;
  /// The same for all of an array of any type, by its range of addresses alone.
  bool may_overlap_array(py::handle other) const;

  py::object array;
  /// Of element (0, ..., 0), so the layout has no offset.
  std::byte* origin;
  Layout layout;
  const std::byte* begin;
  const std::byte* end;
  /// The mapping of a file that it lies in, or null. Two may be the same bytes at other addresses.
  const void* mapping;
};

}  // namespace lanewise::python
