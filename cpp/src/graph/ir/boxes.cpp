#include "graph/ir/boxes.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace lanewise::graph {
namespace {

Range range(int64_t start, int64_t step, int64_t count) {
  return {start, count > 1 ? step : 1, std::max<int64_t>(count, 0)};
}

/// The indices from `start`, `step` apart, below `end`.
Range range_until(int64_t start, int64_t step, int64_t end) {
  return range(start, step, start < end ? ((end - 1 - start) / step) + 1 : 0);
}

int64_t divide_down(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

Coordinates position_of(int64_t index, const TensorShape& shape) {
  Coordinates position = shape;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

}  // namespace

int64_t count_of(const TensorShape& shape) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

TensorShape shape_of(const Box& box) {
  TensorShape shape;
  for (const Range& each : box) shape.push_back(each.count);
  return shape;
}

Box whole_box(const TensorShape& shape) {
  Box box;
  for (const int64_t extent : shape) box.push_back({0, 1, extent});
  return box;
}

Selection everything(const TensorShape& shape) {
  return {shape, TensorInfo(shape, DataType::U8).strides_in_bytes()};
}

bool is_reshape(const Selection& selection, const TensorShape& base) {
  const Strides dense = everything(selection.shape).strides;
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (selection.shape[axis] > 1 && selection.strides[axis] != dense[axis]) return false;
  }
  return count_of(selection.shape) == count_of(base);
}

/// Guesses each axis's step from its second element. If the steps stay inside every axis of the
/// base they must be right, since an element has only one position.
std::optional<AxisMap> axis_map_of(const Selection& selection, const TensorShape& base) {
  AxisMap map{position_of(selection.offset, base), {}};
  Coordinates lowest = map.start;
  Coordinates highest = map.start;
  for (size_t axis = 0; axis < selection.shape.size(); ++axis) {
    const int64_t moves = selection.shape[axis] - 1;
    Coordinates step =
        position_of(selection.offset + (moves > 0 ? selection.strides[axis] : 0), base);
    for (size_t to = 0; to < base.size(); ++to) {
      step[to] -= map.start[to];
      if (step[to] == 0) continue;
      if (std::abs(step[to]) > base[to] / moves) return std::nullopt;
      (step[to] < 0 ? lowest : highest)[to] += step[to] * moves;
      if (lowest[to] < 0 || highest[to] >= base[to]) return std::nullopt;
    }
    map.steps.push_back(step);
  }
  return map;
}

AxisMap axis_map_of(const Box& box) {
  AxisMap map;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    map.start.push_back(box[axis].start);
    map.steps.push_back(Coordinates::filled(box.size(), 0));
    if (box[axis].count > 1) map.steps[axis][axis] = box[axis].step;
  }
  return map;
}

AxisMap broadcast_map(const TensorShape& shape, const TensorShape& operand) {
  const Coordinates origin = Coordinates::filled(operand.size(), 0);
  AxisMap map{origin, PerAxis<Coordinates>::filled(shape.size(), origin)};
  const size_t missing = shape.size() - operand.size();
  for (size_t axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] > 1) map.steps[missing + axis][axis] = 1;
  }
  return map;
}

Box image_of(const Box& box, const AxisMap& map) {
  Box image;
  for (size_t to = 0; to < map.start.size(); ++to) {
    int64_t lowest = map.start[to];
    int64_t highest = lowest;
    for (size_t axis = 0; axis < box.size(); ++axis) {
      const int64_t first = map.steps[axis][to] * box[axis].start;
      const int64_t last = map.steps[axis][to] * box[axis].last();
      lowest += std::min(first, last);
      highest += std::max(first, last);
    }
    image.push_back({lowest, 1, highest - lowest + 1});
  }
  return image;
}

Range preimage_of(const Range& target, int64_t start, int64_t step, int64_t count) {
  const int64_t pace = std::abs(step);
  const int64_t to_nearer = step > 0 ? target.start - start : start - target.last();
  const int64_t to_farther = step > 0 ? target.last() - start : start - target.start;
  int64_t first = std::max<int64_t>(-divide_down(-to_nearer, pace), 0);
  const int64_t end = std::min(divide_down(to_farther, pace) + 1, count);
  const int64_t period = target.step / std::gcd(target.step, pace);
  for (const int64_t last_try = std::min(end, first + period); first < last_try; ++first) {
    if ((start + (step * first) - target.start) % target.step == 0)
      return range_until(first, period, end);
  }
  return {0, 1, 0};
}

Box compose(const Box& outer, const Box& inner) {
  Box box;
  for (size_t axis = 0; axis < outer.size(); ++axis) {
    const Range& own = inner[axis];
    box.push_back(range(outer[axis].start + (outer[axis].step * own.start),
                        outer[axis].step * own.step, own.count));
  }
  return box;
}

std::optional<Box> overlap_in(const Box& box, const Box& other) {
  Box overlap;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    overlap.push_back(preimage_of(other[axis], box[axis].start, box[axis].step, box[axis].count));
    if (overlap[axis].count == 0) return std::nullopt;
  }
  return overlap;
}

std::vector<Box> boxes_around(const Box& hole, const TensorShape& shape) {
  std::vector<Box> boxes;
  Box rest = whole_box(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Range& gap = hole[axis];
    const auto add = [&](int64_t start, int64_t end) {
      rest[axis] = range_until(start, gap.step, end);
      if (rest[axis].count > 0) boxes.push_back(rest);
    };
    for (int64_t phase = 0; phase < gap.step; ++phase) {
      add(phase, phase == gap.start % gap.step ? gap.start : shape[axis]);
    }
    add(gap.last() + gap.step, shape[axis]);
    rest[axis] = gap;
  }
  return boxes;
}

}  // namespace lanewise::graph
