#include "graph/deferred.h"

#include <algorithm>
#include <utility>

namespace lanewise::graph {
namespace {

// Each piece becomes a step, and each later operator is repeated for it. Only large ones repay that
// when they are many.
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
bool continues(Terms& terms, const Deferred& value, size_t outer, size_t inner) {
  return std::all_of(value.pieces.begin(), value.pieces.end(), [&](const Piece& piece) {
    const std::vector<Access> loads = terms.loads_of({piece.term});
    return is_whole(piece.box, value.shape, outer) && is_whole(piece.box, value.shape, inner) &&
           std::all_of(loads.begin(), loads.end(), [&](const Access& load) {
             return load.strides[outer] == load.strides[inner] * value.shape[inner];
           });
  });
}

/// The same elements in C order, with as few axes as the loads allow.
Deferred with_axes_merged(Terms& terms, const Deferred& value) {
  const Coordinates origin = Coordinates::filled(value.shape.size(), 0);
  Deferred merged{{}, value.type, {}, {}, {}};
  PerAxis<size_t> innermost;  // For each merged axis, of those that it stands for.
  for (size_t axis = 0; axis < value.shape.size(); ++axis) {
    if (value.shape[axis] == 1) continue;
    if (innermost.empty() || !continues(terms, value, innermost.end()[-1], axis)) {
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
    merged.pieces.push_back({box, terms.through(piece.term, map)});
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
std::optional<Deferred> overlaid(Terms& terms, const Deferred& base, const Deferred& part,
                                 const Box& box, int64_t widest_step) {
  Deferred result{base.shape, base.type, {}, {}, {}};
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
          {compose(piece.box, left), terms.through(piece.term, axis_map_of(left))});
    }
  }
  for (const Piece& piece : part.pieces)
    result.pieces.push_back({compose(box, piece.box), piece.term});
  return result;
}

}  // namespace

Deferred deferred(const TensorShape& shape, DataType type, TermId term) {
  Deferred value{shape, type, {}, {}, {}};
  if (count_of(shape) > 0) value.pieces.push_back({whole_box(shape), term});
  return value;
}

std::optional<Deferred> mapped(Terms& terms, const Deferred& base, const AxisMap& map,
                               const TensorShape& shape) {
  Deferred view{shape, base.type, {}, {}, {}};
  for (const Piece& piece : base.pieces) {
    Box box = whole_box(shape);
    Meeting meeting = Meeting::kMeets;
    for (size_t axis = 0; axis < base.shape.size() && meeting == Meeting::kMeets; ++axis) {
      if (!is_whole(piece.box, base.shape, axis)) meeting = narrow(box, map, axis, piece.box[axis]);
    }
    if (meeting == Meeting::kIsNoBox) return std::nullopt;
    if (meeting == Meeting::kMisses) continue;
    view.pieces.push_back({box, terms.through(piece.term, between(box, map, piece.box))});
  }
  return view;
}

std::optional<Deferred> viewed(Terms& terms, const Deferred& base, const Selection& selection) {
  if (count_of(selection.shape) == 0) return Deferred{selection.shape, base.type, {}, {}, {}};
  if (const auto map = axis_map_of(selection, base.shape))
    return mapped(terms, base, *map, selection.shape);
  const Deferred merged = with_axes_merged(terms, base);
  const auto map = axis_map_of(selection, merged.shape);
  return map ? mapped(terms, merged, *map, selection.shape) : std::nullopt;
}

std::optional<Deferred> updated(Terms& terms, const Deferred& base, const Deferred& value,
                                const Selection& selection, int64_t widest_step) {
  if (value.pieces.empty()) return base;
  if (is_reshape(selection, base.shape)) return viewed(terms, value, everything(base.shape));
  const std::optional<Region> region = region_of(selection, base.shape);
  if (!region) return std::nullopt;
  const auto part = mapped(terms, value, region->inverse, shape_of(region->box));
  auto result = part ? overlaid(terms, base, *part, region->box, widest_step) : std::nullopt;
  return result && result->pieces.size() <= most_pieces(base.shape) ? result : std::nullopt;
}

std::optional<std::vector<JointPiece>> joined(Terms& terms, const std::vector<Deferred*>& operands,
                                              const TensorShape& shape) {
  std::vector<JointPiece> joints{{whole_box(shape), {}}};
  for (const Deferred* operand : operands) {
    const std::vector<Piece> pieces =
        operand->shape == shape
            ? operand->pieces
            : mapped(terms, *operand, broadcast_map(shape, operand->shape), shape)->pieces;
    if (joints.size() * pieces.size() > kMostPieces) return std::nullopt;
    std::vector<JointPiece> finer;
    for (const JointPiece& joint : joints) {
      for (const Piece& piece : pieces) {
        const std::optional<Box> overlap = overlap_in(joint.box, piece.box);
        if (!overlap) continue;
        const Box box = compose(joint.box, *overlap);
        const auto crop = [&](TermId term, const Box& own) {
          if (shape_of(own) == shape_of(box)) return term;
          return terms.through(term, axis_map_of(*overlap_in(own, box)));
        };
        finer.push_back({box, {}});
        for (const TermId term : joint.terms) finer.back().terms.push_back(crop(term, joint.box));
        finer.back().terms.push_back(crop(piece.term, piece.box));
      }
    }
    joints = std::move(finer);
  }
  if (joints.size() > most_pieces(shape)) return std::nullopt;
  return joints;
}

Deferred cropped(Terms& terms, const Deferred& value, const Box& box) {
  return *mapped(terms, value, axis_map_of(box), shape_of(box));
}

Deferred embedded(Terms& terms, const Deferred& part, const Box& box, const TensorShape& shape) {
  return *overlaid(terms, deferred(shape, part.type, terms.literal(0.0, part.type)), part, box, 1);
}

}  // namespace lanewise::graph
