#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/ir/graph.h"
#include "lanewise/tensor_info.h"
#include "numpy_api.h"

namespace lanewise::python {

/// Where the elements of an array lie, in bytes from some origin. It has at least one.
struct Layout {
  /// The bytes from the first that an element has, to past the last.
  struct Span {
    int64_t begin;
    int64_t end;
  };

  /// Without gaps, and with its axes in the order of these strides, or else in C order.
  static Layout dense(DataType type, const TensorShape& shape, const Strides& order = {});

  int64_t element_size() const { return static_cast<int64_t>(data_size_from_type(type)); }
  int64_t count() const;
  Span span() const;
  /// Whether its strides never grow from one axis to the next.
  bool is_in_c_order() const;
  /// Whether the other has the same elements at the same distances from its first.
  bool is_shaped_like(const Layout& other) const;
  bool operator==(const Layout& other) const {
    return offset == other.offset && is_shaped_like(other);
  }
  /// With the address of each one's element (0, ..., 0).
  bool shares_bytes(std::byte* origin, const Layout& other, std::byte* other_origin) const;
  /// The same elements of a value that has one for each `element_size` bytes from the origin.
  graph::Selection selection() const;
  TensorInfo info() const;

  DataType type = DataType::UNKNOWN;
  TensorShape shape;
  Strides strides;
  int64_t offset = 0;
};

/// From its first element, for an array of a rank that kernels take.
Layout layout_of(py::handle array);

inline std::byte* first_element(py::handle array) {
  return static_cast<std::byte*>(PyArray_DATA(as_array(array)));
}

}  // namespace lanewise::python
