#pragma once

#include <cstddef>
#include <cstdint>

#include "core/rules/reduction_rules.h"
#include "graph/ir/boxes.h"
#include "lanewise/tensor_info.h"

namespace lanewise::graph {

using BufferId = uint32_t;

/// Elements in a buffer, one for each position of some shape. An axis of one position has stride 0.
struct Access {
  int64_t element_size() const { return static_cast<int64_t>(data_size_from_type(type)); }
  bool is_one_element() const;
  /// The same elements, by the positions of a view.
  Access through(const AxisMap& map) const;
  /// The bytes of the different elements that it has for this shape.
  int64_t bytes_for(const TensorShape& shape) const;
  /// The offset of its lowest byte for this shape.
  int64_t lowest_offset(const TensorShape& shape) const;
  /// The bytes from its lowest to its highest.
  int64_t span_for(const TensorShape& shape) const;
  TensorInfo info_for(const TensorShape& shape) const;

  bool operator==(const Access& other) const {
    return buffer == other.buffer && type == other.type && offset == other.offset &&
           strides == other.strides;
  }

  BufferId buffer;
  DataType type;
  int64_t offset;  ///< Bytes from the buffer's element (0, ..., 0).
  Strides strides;
};

/// All of a buffer that is laid out so.
Access access_to(BufferId buffer, const ITensorInfo& info);

bool is_in_c_order(const Access& access, const TensorShape& shape);

/// `shape` with one position along these axes.
TensorShape collapsed(TensorShape shape, AxisSet axes);

}  // namespace lanewise::graph
