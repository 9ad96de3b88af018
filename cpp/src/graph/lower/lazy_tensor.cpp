#include "graph/lower/lazy_tensor.h"

#include <algorithm>
#include <utility>

namespace lanewise::graph {
namespace {

// Each piece becomes a step, and each later operator is repeated for it. Only large ones are worth
// that when they are many.
constexpr size_t kMostSmallPieces = 128;
constexpr size_t kMostPieces = 1024;
constexpr int64_t kLargePiece = 4096;

size_t most_pieces(const TensorShape& shape) {
  return std::clamp<size_t>(count_of(shape) / kLargePiece, kMostSmallPieces, kMostPieces);
}

enum class Meeting { kMisses, kMeets, kIsNoBox };

/// Narrows `box`, of a view, to the positions that `map` takes into `target` along one base axis.
Meeting narrow(Box& box, const AxisMap& map, size_t base_axis, const Range& target) {
  size_t moving_count = 0;
  size_t moving = 0;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    if (map.steps[axis][base_axis] == 0) continue;
    ++moving_count;
    moving = axis;
  }
  if (moving_count == 1) {
    const int64_t step = map.steps[moving][base_axis];
    const Range& old = box[moving];
    const Range kept =
        preimage_of(target, map.start[base_axis] + (step * old.start), step * old.step, old.count);
    box[moving] = compose({old}, {kept})[0];
    return kept.count > 0 ? Meeting::kMeets : Meeting::kMisses;
  }
  const Range span = image_of(box, map)[base_axis];
  const int64_t inside = preimage_of(target, span.start, 1, span.count).count;
  if (inside == 0) return Meeting::kMisses;
  return inside == span.count ? Meeting::kMeets : Meeting::kIsNoBox;
}

/// From the own positions of `box` to those of `target`, into which `map` takes it.
AxisMap between(const Box& box, const AxisMap& map, const Box& target) {
  AxisMap own = map;
  for (size_t to = 0; to < target.size(); ++to) {
    own.start[to] -= target[to].start;
    for (size_t axis = 0; axis < box.size(); ++axis) {
      const int64_t step = map.steps[axis][to];
      own.start[to] += step * box[axis].start;
      own.steps[axis][to] = box[axis].count > 1 ? step * box[axis].step / target[to].step : 0;
    }
    own.start[to] /= target[to].step;
  }
  return own;
}

bool is_whole(const Box& box, const TensorShape& shape, size_t axis) {
  return box[axis].count == shape[axis];
}

/// Whether `outer` goes on where `inner` ends, in every piece and every load.
bool continues(ExprPool& exprs, const LazyTensor& value, size_t outer, size_t inner) {
  return std::all_of(value.pieces.begin(), value.pieces.end(), [&](const Piece& piece) {
    const std::vector<Access> loads = exprs.loads_of({piece.expr});
    return is_whole(piece.box, value.shape, outer) && is_whole(piece.box, value.shape, inner) &&
           std::all_of(loads.begin(), loads.end(), [&](const Access& load) {
             return load.strides[outer] == load.strides[inner] * value.shape[inner];
           });
  });
}

/// The same elements in C order, with as few axes as the loads allow.
LazyTensor with_axes_merged(ExprPool& exprs, const LazyTensor& value) {
  const Coordinates origin = Coordinates::filled(value.shape.size(), 0);
  LazyTensor merged{{}, value.type, {}, {}, {}};
  PerAxis<size_t> innermost;  // For each merged axis, of those that it stands for.
  for (size_t axis = 0; axis < value.shape.size(); ++axis) {
    if (value.shape[axis] == 1) continue;
    if (innermost.empty() || !continues(exprs, value, innermost.end()[-1], axis)) {
      innermost.push_back(axis);
      merged.shape.push_back(1);
    }
    innermost.end()[-1] = axis;
    merged.shape.end()[-1] *= value.shape[axis];
  }
  AxisMap map{origin, PerAxis<Coordinates>::filled(innermost.size(), origin)};
  for (size_t axis = 0; axis < innermost.size(); ++axis) map.steps[axis][innermost[axis]] = 1;
  for (const Piece& piece : value.pieces) {
    Box box = whole_box(merged.shape);
    for (size_t axis = 0; axis < box.size(); ++axis) {
      if (!is_whole(piece.box, value.shape, innermost[axis]))
        box[axis] = piece.box[innermost[axis]];
    }
    merged.pieces.push_back({box, exprs.through(piece.expr, map)});
  }
  return merged;
}

/// The box that a selection fills, and the way from its own positions back to the selection's.
struct Region {
  Box box;
  AxisMap inverse;
};

std::optional<Region> region_of(const Selection& selection, const TensorShape& base) {
  const std::optional<AxisMap> map = axis_map_of(selection, base);
  if (!map) return std::nullopt;
  const Coordinates origin = Coordinates::filled(selection.shape.size(), 0);
  Region region{{}, {origin, PerAxis<Coordinates>::filled(base.size(), origin)}};
  for (const int64_t start : map->start) region.box.push_back({start, 1, 1});
  for (size_t axis = 0; axis < selection.shape.size(); ++axis) {
    const int64_t extent = selection.shape[axis];
    bool is_placed = false;
    for (size_t to = 0; to < base.size(); ++to) {
      const int64_t step = map->steps[axis][to];
      if (step == 0) continue;
      if (std::exchange(is_placed, true) || region.box[to].count > 1) return std::nullopt;
      const int64_t first = step < 0 ? extent - 1 : 0;
      region.box[to] = {map->start[to] + (step * first), std::abs(step), extent};
      region.inverse.start[axis] = first;
      region.inverse.steps[to][axis] = step < 0 ? -1 : 1;
    }
  }
  return region;
}

/// `base` with `part` in a box of it.
std::optional<LazyTensor> overlaid(ExprPool& exprs, const LazyTensor& base, const LazyTensor& part,
                                   const Box& box, int64_t widest_step) {
  LazyTensor result{base.shape, base.type, {}, {}, {}};
  for (const Piece& piece : base.pieces) {
    const std::optional<Box> hole = overlap_in(piece.box, box);
    if (!hole) {
      result.pieces.push_back(piece);
      continue;
    }
    const auto is_sparse = [=](const Range& range) { return range.step > widest_step; };
    if (std::any_of(hole->begin(), hole->end(), is_sparse)) return std::nullopt;
    for (const Box& left : boxes_around(*hole, shape_of(piece.box))) {
      result.pieces.push_back(
          {compose(piece.box, left), exprs.through(piece.expr, axis_map_of(left))});
    }
  }
  for (const Piece& piece : part.pieces)
    result.pieces.push_back({compose(box, piece.box), piece.expr});
  return result;
}

}  // namespace

LazyTensor lazy_tensor(const TensorShape& shape, DataType type, ExprId expr) {
  LazyTensor value{shape, type, {}, {}, {}};
  if (count_of(shape) > 0) value.pieces.push_back({whole_box(shape), expr});
  return value;
}

std::optional<LazyTensor> mapped(ExprPool& exprs, const LazyTensor& base, const AxisMap& map,
                                 const TensorShape& shape) {
  LazyTensor view{shape, base.type, {}, {}, {}};
  for (const Piece& piece : base.pieces) {
    Box box = whole_box(shape);
    Meeting meeting = Meeting::kMeets;
    for (size_t axis = 0; axis < base.shape.size() && meeting == Meeting::kMeets; ++axis) {
      if (!is_whole(piece.box, base.shape, axis)) meeting = narrow(box, map, axis, piece.box[axis]);
    }
    if (meeting == Meeting::kIsNoBox) return std::nullopt;
    if (meeting == Meeting::kMisses) continue;
    view.pieces.push_back({box, exprs.through(piece.expr, between(box, map, piece.box))});
  }
  return view;
}

std::optional<LazyTensor> viewed(ExprPool& exprs, const LazyTensor& base,
                                 const Selection& selection) {
  if (count_of(selection.shape) == 0) return LazyTensor{selection.shape, base.type, {}, {}, {}};
  if (const auto map = axis_map_of(selection, base.shape))
    return mapped(exprs, base, *map, selection.shape);
  const LazyTensor merged = with_axes_merged(exprs, base);
  const auto map = axis_map_of(selection, merged.shape);
  return map ? mapped(exprs, merged, *map, selection.shape) : std::nullopt;
}

std::optional<LazyTensor> updated(ExprPool& exprs, const LazyTensor& base, const LazyTensor& value,
                                  const Selection& selection, int64_t widest_step) {
  if (value.pieces.empty()) return base;
  if (is_reshape(selection, base.shape)) return viewed(exprs, value, everything(base.shape));
  const std::optional<Region> region = region_of(selection, base.shape);
  if (!region) return std::nullopt;
  const auto part = mapped(exprs, value, region->inverse, shape_of(region->box));
  auto result = part ? overlaid(exprs, base, *part, region->box, widest_step) : std::nullopt;
  return result && result->pieces.size() <= most_pieces(base.shape) ? result : std::nullopt;
}

std::optional<std::vector<JointPiece>> joined(ExprPool& exprs,
                                              const std::vector<LazyTensor*>& operands,
                                              const TensorShape& shape) {
  std::vector<JointPiece> joints{{whole_box(shape), {}}};
  for (const LazyTensor* operand : operands) {
    const std::vector<Piece> pieces =
        operand->shape == shape
            ? operand->pieces
            : mapped(exprs, *operand, broadcast_map(shape, operand->shape), shape)->pieces;
    if (joints.size() * pieces.size() > kMostPieces) return std::nullopt;
    std::vector<JointPiece> finer;
    for (const JointPiece& joint : joints) {
      for (const Piece& piece : pieces) {
        const std::optional<Box> overlap = overlap_in(joint.box, piece.box);
        if (!overlap) continue;
        const Box box = compose(joint.box, *overlap);
        const auto crop = [&](ExprId expr, const Box& own) {
          if (shape_of(own) == shape_of(box)) return expr;
          return exprs.through(expr, axis_map_of(*overlap_in(own, box)));
        };
        finer.push_back({box, {}});
        for (const ExprId expr : joint.exprs) finer.back().exprs.push_back(crop(expr, joint.box));
        finer.back().exprs.push_back(crop(piece.expr, piece.box));
      }
    }
    joints = std::move(finer);
  }
  if (joints.size() > most_pieces(shape)) return std::nullopt;
  return joints;
}

LazyTensor cropped(ExprPool& exprs, const LazyTensor& value, const Box& box) {
  return *mapped(exprs, value, axis_map_of(box), shape_of(box));
}

LazyTensor embedded(ExprPool& exprs, const LazyTensor& part, const Box& box,
                    const TensorShape& shape) {
  return *overlaid(exprs, lazy_tensor(shape, part.type, exprs.literal(0.0, part.type)), part, box,
                   1);
}

}  // namespace lanewise::graph
