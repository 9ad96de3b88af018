#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/ir/graph.h"
#include "lanewise/tensor_info.h"

namespace lanewise::graph {

/// Where the elements of an array lie, in bytes from some origin. It has at least one.
struct LANEWISE_INTERNAL Layout {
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
  Selection selection() const;
  TensorInfo info() const;

  DataType type = DataType::UNKNOWN;
  TensorShape shape;
  Strides strides;
  int64_t offset = 0;
};

/// Some elements in memory.
struct LANEWISE_INTERNAL Region {
  /// `part` counts from `first`.
  Region(std::byte* first, const Layout& part, const void* file_mapping = nullptr);

  bool is_same(const Region& other) const {
    return origin == other.origin && layout.is_shaped_like(other.layout);
  }
  bool may_overlap(const Region& other) const {
    if (mapping != other.mapping && mapping != nullptr && other.mapping != nullptr) return true;
    return begin < other.end && other.begin < end && shares_bytes_with(other);
  }

  /// Of element (0, ..., 0), so the layout has no offset.
  std::byte* origin;
  Layout layout;
  const std::byte* begin;
  const std::byte* end;
  /// The mapping of a file that it lies in, or null. Two may be the same bytes at other addresses.
  const void* mapping;

 private:
  bool shares_bytes_with(const Region& other) const;
};

}  // namespace lanewise::graph
