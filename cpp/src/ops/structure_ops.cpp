// Operators that put tensors together, take them apart and repeat them.

#include <algorithm>

#include "core/errors.h"
#include "core/tensor/view.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

using Pieces = std::vector<CopyPiece>;

/// Every element of an operand.
CopyPiece::Side whole_of(const Configuration& call, size_t operand) {
  return {operand, 0, call.operands[operand].strides_in_bytes()};
}

/// From an index on, by steps.
CopyPiece::Side moved_along(const CopyPiece::Side& side, size_t axis, int64_t start,
                            int64_t step = 1) {
  CopyPiece::Side moved{side.operand, side.offset, {}};
  for (const int64_t stride : side.strides) {
    const bool is_along = moved.strides.size() == axis;
    moved.offset += is_along ? start * stride : 0;
    moved.strides.push_back(is_along ? step * stride : stride);
  }
  return moved;
}

/// None is negative. There is one for each axis of a shape, if that is given.
PerAxis<int64_t> counts_in(const Attributes& op, const char* name, ShapeIn one_for_each = nullptr) {
  const PerAxis<int64_t> counts = op.required_integers(name);
  if (std::any_of(counts.begin(), counts.end(), [](int64_t count) { return count < 0; }))
    op.refuse(name, "no negative integer", ErrorCode::INVALID_VALUE);
  if (one_for_each != nullptr && counts.size() != one_for_each->size())
    op.refuse(name, "an integer for each axis of " + text_of(*one_for_each),
              ErrorCode::INVALID_VALUE);
  return counts;
}

size_t axis_in(const Attributes& op, int64_t axis, size_t rank) {
  size_t normalized = 0;
  normalize_axis(op.op(), axis, rank, normalized).throw_if_error();
  return normalized;
}

/// `extent * factor + more`, or unknown if the extent or `more` is.
int64_t grown(const Attributes& op, int64_t extent, int64_t factor, int64_t more) {
  if (extent == kUnknownExtent || more == kUnknownExtent) return kUnknownExtent;
  if (__builtin_mul_overflow(extent, factor, &extent) ||
      __builtin_add_overflow(extent, more, &extent))
    throw Error(invalid_value(op.op(), "expected extents below 2^63, got a larger one"));
  return extent;
}

/// The first input, once every input is seen to have its type. No scale may belong to a channel.
const TensorDesc& like_inputs(const Inference& op) {
  const TensorDesc& x = op.input(0);
  if (is_data_type_quantized(x.data_type) && x.quantization.axis())
    throw Error(invalid_value(op.op(), "expected x to be quantized per tensor, got ", x));
  for (size_t i = 1; i < op.input_count(); ++i) {
    if (op.input(i).with_shape({}) != x.with_shape({}))
      throw Error(
          invalid_type(op.op(), "expected inputs of one type, got ", x, " and ", op.input(i)));
  }
  return x;
}

/// Calls `visit(axis, first, count, step)` for each axis that is sliced, by Python's rule.
template <class Visit>
void for_each_slice(const Attributes& op, ShapeIn shape, Visit visit) {
  const PerAxis<int64_t> starts = op.required_integers("starts");
  const PerAxis<int64_t> ends = op.required_integers("ends");
  const PerAxis<int64_t> steps =
      op.integers("steps").value_or(PerAxis<int64_t>::filled(starts.size(), 1));
  const auto axes = op.integers("axes");
  if (ends.size() != starts.size() || steps.size() != starts.size() ||
      (axes && axes->size() != starts.size()))
    throw Error(
        invalid_value(op.op(), "expected as many ends, axes and steps as starts, got others"));
  if (std::count(steps.begin(), steps.end(), 0) != 0)
    op.refuse("steps", "no zero", ErrorCode::INVALID_VALUE);
  uint32_t seen = 0;
  for (size_t i = 0; shape != nullptr && i < starts.size(); ++i) {
    const size_t axis = axis_in(op, axes ? (*axes)[i] : static_cast<int64_t>(i), shape->size());
    if ((seen >> axis & 1) != 0) op.refuse("axes", "no axis twice", ErrorCode::INVALID_VALUE);
    seen |= 1U << axis;
    const int64_t extent = (*shape)[axis];
    if (extent == kUnknownExtent) continue;
    const int64_t back = steps[i] < 0 ? 1 : 0;
    const auto clamped = [&](int64_t index) {
      return std::clamp(index < 0 ? index + extent : index, -back, extent - back);
    };
    const int64_t first = clamped(starts[i]);
    const int64_t reach = clamped(ends[i]) - first;
    const int64_t count =
        reach == 0 || (reach < 0) != (back == 1) ? 0 : ((reach - 1 + (2 * back)) / steps[i]) + 1;
    visit(axis, count > 0 ? first : 0, count, count > 1 ? steps[i] : 1);
  }
}

Status infer_slice(Inference& op) {
  TensorDesc result = like_inputs(op).with_shape(op.input(0).shape);
  for_each_slice(op, op.shape(0), [&](size_t axis, int64_t, int64_t count, int64_t) {
    (*result.shape)[axis] = count;
  });
  op.add_output(result);
  return {};
}

Pieces slice_pieces(const Configuration& call) {
  CopyPiece::Side from = whole_of(call, 1);
  for_each_slice(call, &call.input(0)->tensor_shape(),
                 [&](size_t axis, int64_t first, int64_t, int64_t step) {
                   from = moved_along(from, axis, first, step);
                 });
  return {{call.output(0)->tensor_shape(), whole_of(call, 0), from}};
}

Status infer_concat(Inference& op) {
  const TensorDesc& like = like_inputs(op);
  const int64_t given_axis = op.integer("axis", 0);
  ShapeOut shape;
  size_t axis = 0;
  int64_t total = 0;
  for (size_t i = 0; i < op.input_count(); ++i) {
    const ShapeIn part = op.shape(i);
    if (part != nullptr && !shape) axis = axis_in(op, given_axis, shape.emplace(*part).size());
    bool agrees = part == nullptr || part->size() == shape->size();
    for (size_t other = 0; part != nullptr && agrees && other < part->size(); ++other) {
      int64_t& extent = (*shape)[other];
      if (extent == kUnknownExtent) extent = (*part)[other];
      agrees = other == axis || (*part)[other] == kUnknownExtent || (*part)[other] == extent;
    }
    if (!agrees)
      return invalid_value(op.op(), "expected shapes that differ only along axis ", given_axis,
                           ", got ", *shape, " and ", *part);
    total = grown(op, total, 1, part != nullptr ? (*part)[axis] : kUnknownExtent);
  }
  if (shape) (*shape)[axis] = total;
  op.add_output(like.with_shape(shape));
  return {};
}

/// Between one operand and the others, which lie side by side in it.
Pieces side_by_side(const Configuration& call, size_t whole) {
  const size_t axis = axis_in(call, call.integer("axis", 0), call.operands[whole].num_dimensions());
  Pieces pieces;
  int64_t start = 0;
  for (size_t part = 0; part < call.operands.size(); ++part) {
    if (part == whole) continue;
    const TensorShape& shape = call.operands[part].tensor_shape();
    const CopyPiece::Side sides[] = {whole_of(call, part),
                                     moved_along(whole_of(call, whole), axis, start)};
    pieces.push_back({shape, sides[part < whole ? 0 : 1], sides[part < whole ? 1 : 0]});
    start += shape[axis];
  }
  return pieces;
}

Pieces concat_pieces(const Configuration& call) { return side_by_side(call, 0); }

Status infer_split(Inference& op) {
  const PerAxis<int64_t> sizes = counts_in(op, "sizes");
  TensorDesc part = like_inputs(op).with_shape(op.input(0).shape);
  const int64_t given_axis = op.integer("axis", 0);
  const size_t axis = part.shape ? axis_in(op, given_axis, part.shape->size()) : 0;
  const int64_t extent = part.shape ? (*part.shape)[axis] : kUnknownExtent;
  int64_t total = 0;
  for (const int64_t size : sizes) {
    total = grown(op, total, 1, size);
    if (part.shape) (*part.shape)[axis] = size;
    op.add_output(part);
  }
  if (!sizes.empty() && (extent == kUnknownExtent || extent == total)) return {};
  return invalid_value(op.op(), "expected sizes that add up to the extent of axis ", given_axis,
                       " of ", op.input(0), ", got ", sizes);
}

Pieces split_pieces(const Configuration& call) { return side_by_side(call, call.output_count); }

Status infer_expand(Inference& op) {
  ShapeOut shape = counts_in(op, "shape");
  LANEWISE_RETURN_ON_ERROR(broadcast_shape(op.op(), "x", op.shape(0), shape));
  op.add_output(like_inputs(op).with_shape(shape));
  return {};
}

Pieces expand_pieces(const Configuration& call) {
  const TensorShape& shape = call.output(0)->tensor_shape();
  return {{shape, whole_of(call, 0), {1, 0, broadcast_strides(*call.input(0), shape.size())}}};
}

Status infer_tile(Inference& op) {
  const PerAxis<int64_t> repeats = counts_in(op, "repeats", op.shape(0));
  TensorShape shape =
      op.input(0).shape.value_or(TensorShape::filled(repeats.size(), kUnknownExtent));
  size_t loops = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    loops += size_t{shape[axis] > 1} + size_t{repeats[axis] > 1};
    shape[axis] = repeats[axis] == 0 ? 0 : grown(op, shape[axis], repeats[axis], 0);
  }
  if (loops > max_rank)
    return invalid_value(op.op(), "expected at most ", max_rank,
                         " extents and repeats above 1, got ", loops);
  op.add_output(like_inputs(op).with_shape(shape));
  return {};
}

/// Each axis of the result is two of the piece: the repeats, and the elements of each.
Pieces tile_pieces(const Configuration& call) {
  if (call.output(0)->num_elements() == 0) return {};
  const ITensorInfo& x = *call.input(0);
  CopyPiece piece{{}, {0, 0, {}}, {1, 0, {}}};
  const auto add_axis = [&piece](int64_t extent, int64_t to, int64_t from) {
    if (extent == 1) return;
    piece.shape.push_back(extent);
    piece.to.strides.push_back(to);
    piece.from.strides.push_back(from);
  };
  for (size_t axis = 0; axis < x.num_dimensions(); ++axis) {
    const int64_t extent = x.tensor_shape()[axis];
    const int64_t stride = call.output(0)->strides_in_bytes()[axis];
    if (const int64_t repeats = call.output(0)->tensor_shape()[axis] / extent; repeats > 1)
      add_axis(repeats, extent * stride, 0);
    add_axis(extent, stride, x.strides_in_bytes()[axis]);
  }
  return {piece};
}

/// In the order of NumPy's names below.
enum class PadMode { kConstant, kEdge, kReflect, kSymmetric, kWrap };

PadMode pad_mode_of(const Attributes& op) {
  constexpr const char* kModes[] = {"constant", "edge", "reflect", "symmetric", "wrap"};
  const auto* mode = std::find(std::begin(kModes), std::end(kModes), op.text("mode", kModes[0]));
  if (mode == std::end(kModes))
    op.refuse("mode", "constant, edge, reflect, symmetric or wrap", ErrorCode::INVALID_VALUE);
  return static_cast<PadMode>(mode - kModes);
}

Status infer_pad(Inference& op) {
  const PerAxis<int64_t> before = counts_in(op, "before", op.shape(0));
  TensorShape shape =
      op.input(0).shape.value_or(TensorShape::filled(before.size(), kUnknownExtent));
  const PerAxis<int64_t> after = counts_in(op, "after", &shape);
  const bool is_constant = pad_mode_of(op) == PadMode::kConstant;
  if (op.input_count() == 2 && (!is_constant || (op.shape(1) != nullptr && !op.shape(1)->empty())))
    return invalid_value(op.op(), "expected a value only for mode constant, and of shape (), got ",
                         op.input(1));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !is_constant && (before[axis] | after[axis]) != 0)
      return invalid_value(op.op(), "expected an element to repeat along axis ", axis,
                           ", got x of ", op.input(0));
    shape[axis] = grown(op, grown(op, shape[axis], 1, before[axis]), 1, after[axis]);
  }
  op.add_output(like_inputs(op).with_shape(shape));
  return {};
}

/// Continues a box of the output along an axis, backward if `direction` is -1, by `width` elements.
void add_margin(PadMode mode, const CopyPiece& box, size_t axis, int64_t direction, int64_t width,
                Pieces& pieces) {
  const int64_t extent = box.shape[axis];
  // Positions count from the box's far end.
  const CopyPiece::Side line = moved_along(box.to, axis, direction > 0 ? 0 : extent - 1, direction);
  int64_t filled = extent;
  const auto add = [&](int64_t count, int64_t source, int64_t step) {
    // The destination ascends, in either direction.
    const int64_t first = direction > 0 ? 0 : count - 1;
    CopyPiece& piece = pieces.emplace_back(
        CopyPiece{box.shape, moved_along(line, axis, filled + first, direction),
                  moved_along(line, axis, source + (first * step), step * direction)});
    piece.shape[axis] = count;
    filled += count;
  };
  const int64_t skipped = mode == PadMode::kReflect ? 1 : 0;
  if (mode == PadMode::kEdge || extent == 1) return add(width, extent - 1, 0);
  if (mode != PadMode::kWrap) add(std::min(width, extent - skipped), extent - 1 - skipped, -1);
  // From here on it repeats, so each piece can be twice as long as the last.
  const int64_t period = mode == PadMode::kWrap ? extent : 2 * (extent - skipped);
  while (filled < extent + width)
    add(std::min(extent + width - filled, filled / period * period), filled % period, 1);
}

/// As in NumPy, each axis is padded in turn, so later ones own the corners.
Pieces pad_pieces(const Configuration& call) {
  if (call.output(0)->num_elements() == 0) return {};
  const PadMode mode = pad_mode_of(call);
  const PerAxis<int64_t> before = *call.integers("before");
  const PerAxis<int64_t> after = *call.integers("after");
  CopyPiece box{call.input(0)->tensor_shape(), whole_of(call, 0), whole_of(call, 1)};
  for (size_t axis = 0; axis < before.size(); ++axis)
    box.to = moved_along(box.to, axis, before[axis]);
  Pieces pieces{box};
  for (size_t axis = 0; axis < before.size(); ++axis) {
    for (const auto& [direction, width] : {std::pair{-1, before[axis]}, {1, after[axis]}}) {
      if (width == 0) continue;
      if (mode != PadMode::kConstant) {
        add_margin(mode, box, axis, direction, width, pieces);
        continue;
      }
      // Operand 2 is the value, or else zero.
      CopyPiece margin{box.shape,
                       moved_along(box.to, axis, direction > 0 ? box.shape[axis] : -width),
                       {2, 0, Strides::filled(before.size(), 0)}};
      margin.shape[axis] = width;
      pieces.push_back(margin);
    }
    box.to = moved_along(box.to, axis, -before[axis]);
    box.shape[axis] += before[axis] + after[axis];
  }
  // No piece reads another then, and a graph cuts the fewest boxes if the outermost come first.
  if (mode == PadMode::kConstant) std::reverse(pieces.begin(), pieces.end());
  return pieces;
}

}  // namespace

std::vector<BuiltIn> structure_ops() {
  const auto moving_by = [](auto pieces, BuiltIn op) {
    op.pieces = pieces;
    return op;
  };
  constexpr BuiltIn::Input kValue{"value", BuiltIn::kOptional | BuiltIn::kPromoted};
  return {
      moving_by(slice_pieces, {"Slice", {{"x"}}, {"starts", "ends", "axes", "steps"}, infer_slice}),
      moving_by(concat_pieces, {"Concat", {{"x", BuiltIn::kRepeated}}, {"axis"}, infer_concat}),
      moving_by(split_pieces, {"Split", {{"x"}}, {"axis", "sizes"}, infer_split}),
      moving_by(expand_pieces, {"Expand", {{"x"}}, {"shape"}, infer_expand}),
      moving_by(tile_pieces, {"Tile", {{"x"}}, {"repeats"}, infer_tile}),
      moving_by(
          pad_pieces,
          {"Pad", {{"x", BuiltIn::kPromoted}, kValue}, {"before", "after", "mode"}, infer_pad}),
  };
}

}  // namespace lanewise
