#pragma once

// The geometry of views: boxes of positions, and linear maps between the axes of two shapes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/ir/graph.h"
#include "lanewise/tensor_shape.h"

namespace lanewise::graph {

/// `count` ascending indices. With fewer than two, the step is 1.
struct Range {
  int64_t last() const { return start + (step * (count - 1)); }

  int64_t start;
  int64_t step;
  int64_t count;
};

using Box = PerAxis<Range>;

/// Takes a position p of a view to `start + p[0] * steps[0] + p[1] * steps[1] + ...` in its base.
struct AxisMap {
  Coordinates start;
  PerAxis<Coordinates> steps;
};

int64_t count_of(const TensorShape& shape);
TensorShape shape_of(const Box& box);
Box whole_box(const TensorShape& shape);
/// Every element, in C order: a reshape to `shape`.
Selection everything(const TensorShape& shape);
bool is_reshape(const Selection& selection, const TensorShape& base);

/// For a selection that is not empty. Nothing if one of its axes runs from one axis of the base
/// into the next, as after a reshape that merges them.
std::optional<AxisMap> axis_map_of(const Selection& selection, const TensorShape& base);
/// From a box's own positions, which start at 0, to those that it holds.
AxisMap axis_map_of(const Box& box);
/// From `shape` to an operand that broadcasts to it.
AxisMap broadcast_map(const TensorShape& shape, const TensorShape& operand);
/// The least box with steps of 1 around what a box of the view is taken to.
Box image_of(const Box& box, const AxisMap& map);

/// The indices i below `count` at which `start + step * i` lies in `target`.
Range preimage_of(const Range& target, int64_t start, int64_t step, int64_t count);
/// The positions of `inner`, which is a box of the own positions of `outer`.
Box compose(const Box& outer, const Box& inner);
/// Where `other` lies among the own positions of `box`; nothing if they do not meet.
std::optional<Box> overlap_in(const Box& box, const Box& other);
/// Boxes that together hold what `hole` leaves of a shape.
std::vector<Box> boxes_around(const Box& hole, const TensorShape& shape);

}  // namespace lanewise::graph
