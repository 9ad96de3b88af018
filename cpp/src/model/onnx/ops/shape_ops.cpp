// Operators that tell a shape, or only move elements.

#include <algorithm>

#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

/// Counts from the end if it is negative, and then is moved to the nearest of `low` and `high`.
int64_t clamped_index(int64_t index, int64_t extent, int64_t low, int64_t high) {
  return std::min(std::max(index < 0 ? index + extent : index, low), high);
}

/// A bit for each of these axes, none of which may repeat.
AxisSet set_of(const std::vector<int64_t>& axes, size_t rank) {
  AxisSet set = 0;
  if (rank > max_rank) expected("at most ", max_rank, " axes, got ", rank);
  for (const int64_t given : axes) {
    size_t axis = 0;
    normalize_axis("axes", given, rank, axis).throw_if_error();
    if (contains(set, axis)) expected("no axis twice, got ", given, " again");
    set |= AxisSet{1} << axis;
  }
  return set;
}

Symbol identity(NodeContext& at) { return at[0]; }

/// The importer has refused one that trains, but an initializer can be fed.
Symbol dropout(NodeContext& at) {
  if (at[2] && at.real_in(2) != 0) expected("training_mode to be false");
  if (at.wants(1))
    at.set(1, expand(at.emit.scalar(1, at.node.opset < 10 ? at[0].type() : DataType::BOOL),
                     at[0].shape()));
  return at[0];
}

Symbol shape_of(NodeContext& at) {
  const auto rank = static_cast<int64_t>(at[0].rank());
  const int64_t start = clamped_index(at.integer("start", 0), rank, 0, rank);
  const int64_t end = clamped_index(at.integer("end", rank), rank, start, rank);
  return at.emit.constant(
      constant_from(at[0].shape().begin() + start, DataType::S64, {end - start}, DataType::S64));
}

Symbol size_of(NodeContext& at) {
  return at.emit.constant(std::vector{at[0].count()}, DataType::S64, TensorShape{});
}

Symbol reshape_to(NodeContext& at) {
  TensorShape shape = at.integers_in(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !at.is_set("allowzero"))
      shape[axis] = at[0].extent(static_cast<int64_t>(axis));
  }
  return reshape(at[0], shape);
}

Symbol flatten_at(NodeContext& at) {
  const int64_t axis = at.integer("axis", 1);
  return flatten(at[0], axis < 0 ? at[0].axis(axis) : axis);
}

Symbol squeeze(NodeContext& at) {
  const Symbol x = at[0];
  const auto axes = at.list("axes", 1);
  // An empty attribute is the default, but an empty input names no axis.
  const bool takes_all = !axes || (axes->empty() && !at[1]);
  const AxisSet chosen = takes_all ? 0 : set_of(*axes, x.rank());
  TensorShape shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (contains(chosen, axis) && x.shape()[axis] != 1)
      expected("an extent of 1 along axis ", axis, ", got shape ", x.shape());
    if (takes_all ? x.shape()[axis] != 1 : !contains(chosen, axis))
      shape.push_back(x.shape()[axis]);
  }
  return reshape(x, shape);
}

Symbol unsqueeze_axes(NodeContext& at) {
  const std::vector<int64_t> axes = at.required_list("axes", 1);
  const size_t rank = at[0].rank() + axes.size();
  const AxisSet chosen = set_of(axes, rank);
  TensorShape shape;
  for (size_t axis = 0, next = 0; axis < rank; ++axis)
    shape.push_back(contains(chosen, axis) ? 1 : at[0].shape()[next++]);
  return reshape(at[0], shape);
}

Symbol permute(NodeContext& at) {
  Axes reversed = axes_from(0, at[0].rank());
  std::reverse(reversed.begin(), reversed.end());
  return transpose(at[0], at.integers("perm").value_or(reversed));
}

Symbol expand_to(NodeContext& at) { return expand(at[0], at.integers_in(1)); }
Symbol concatenate(NodeContext& at) { return concat(at.inputs, at.integer("axis")); }
Symbol tile(NodeContext& at) { return call("Tile", {at[0]}, {{"repeats", at.integers_in(1)}}); }

Symbol slice_axes(NodeContext& at) {
  const std::vector<int64_t> starts = at.required_list("starts", 1);
  const std::vector<int64_t> ends = at.required_list("ends", 2);
  const Axes usual = axes_from(0, starts.size());
  const auto axes = at.list("axes", 3).value_or(std::vector<int64_t>(usual.begin(), usual.end()));
  const auto steps = at.list("steps", 4).value_or(std::vector<int64_t>(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    expected("as many ends, axes and steps as starts, got others");
  Symbol x = at[0];
  set_of(axes, x.rank());
  for (size_t k = 0; k < starts.size(); ++k) {
    if (steps[k] == 0) expected("steps other than 0");
    const int64_t extent = x.extent(axes[k]);
    const int64_t step = std::clamp(steps[k], -extent - 1, extent + 1);
    // Going backward, unlike in Python, a start before the first element is the first element.
    const int64_t last = step < 0 ? extent - 1 : extent;
    const int64_t start = clamped_index(starts[k], extent, 0, last);
    const int64_t reach = clamped_index(ends[k], extent, step < 0 ? -1 : 0, last) - start;
    x = slice(x, axes[k], start, std::max<int64_t>((reach + step - (step < 0 ? -1 : 1)) / step, 0),
              step);
  }
  return x;
}

Symbol split(NodeContext& at) {
  const int64_t axis = at.integer("axis", 0);
  const int64_t extent = at[0].extent(axis);
  std::vector<int64_t> sizes = at.list("split", 1).value_or(std::vector<int64_t>());
  const auto parts = static_cast<int64_t>(at.node.outputs.size());
  const int64_t given = sizes.empty() ? parts : static_cast<int64_t>(sizes.size());
  if (given != parts || at.integer("num_outputs", parts) != parts)
    expected("a part for each of the ", parts, " outputs, got another number of parts");
  if (sizes.empty()) {
    if (at.node.opset < 18 && extent % parts != 0)
      expected("an extent that ", parts, " equal parts make, got ", extent);
    const int64_t each = (extent + parts - 1) / parts;
    for (int64_t part = 0; part < parts; ++part)
      sizes.push_back(std::clamp<int64_t>(extent - (part * each), 0, each));
  } else {
    int64_t total = 0;
    for (const int64_t size : sizes)
      total = size >= 0 && size <= extent - total ? total + size : INT64_MAX / 2;
    if (total != extent) expected("sizes that add up to the extent of ", extent, ", got others");
  }
  int64_t start = sizes[0];
  for (size_t part = 1; part < sizes.size(); start += sizes[part++])
    at.set(part, slice(at[0], axis, start, sizes[part]));
  return slice(at[0], axis, 0, sizes[0]);
}

Symbol pad_axes(NodeContext& at) {
  Symbol x = at[0];
  const std::vector<int64_t> pads = at.required_list("pads", 1);
  const Axes axes = at[3] ? Axes(at.integers_in(3)) : axes_from(0, x.rank());
  if (pads.size() != 2 * axes.size()) expected(2 * axes.size(), " pads, got ", pads.size());
  set_of({axes.begin(), axes.end()}, x.rank());
  Axes before = Axes::filled(x.rank(), 0);
  Axes after = before;
  for (size_t k = 0; k < axes.size(); ++k) {
    const size_t axis = x.axis(axes[k]);
    const int64_t widths[] = {times(pads[k], 1), times(pads[k + axes.size()], 1)};
    // A negative width crops, and that comes first.
    const int64_t cut[] = {std::max<int64_t>(-widths[0], 0), std::max<int64_t>(-widths[1], 0)};
    const int64_t kept = x.shape()[axis] - cut[0] - cut[1];
    const int64_t excess = std::max<int64_t>(-kept, 0);
    x = slice(x, axes[k], cut[0], kept + excess);
    before[axis] = widths[0] > 0 ? widths[0] - excess : 0;
    after[axis] = widths[1] > 0 ? widths[1] - excess : 0;
    if (kept + std::max<int64_t>(widths[0], 0) + std::max<int64_t>(widths[1], 0) < 0)
      expected("pads that crop no more than there is along axis ", axis);
  }
  const std::string mode = at.text("mode", "constant");
  Symbol value;
  if (mode == "constant")
    value = at[2] && at[2].count() > 0 ? reshape(at[2], {}) : like(x, at.real("value", 0));
  if (before == after && after == Axes::filled(x.rank(), 0)) return x;
  return call("Pad", {x, value}, {{"before", before}, {"after", after}, {"mode", mode}});
}

struct Blocks {
  explicit Blocks(NodeContext& at)
      : size(at.positive("blocksize")), is_depth_last(at.text("mode", "DCR") == "DCR") {
    if (at[0].rank() != 4) expected("an input with four axes, got shape ", at[0].shape());
  }

  int64_t size;
  /// Whether the depth changes faster along the channels than the place in a block does.
  bool is_depth_last;
};

Symbol depth_to_space(NodeContext& at) {
  const Blocks blocks(at);
  const int64_t b = blocks.size;
  const TensorShape& s = at[0].shape();
  const int64_t depth = s[1] / (b * b);
  const Symbol pixels =
      blocks.is_depth_last
          ? transpose(reshape(at[0], {s[0], b, b, depth, s[2], s[3]}), {0, 3, 4, 1, 5, 2})
          : transpose(reshape(at[0], {s[0], depth, b, b, s[2], s[3]}), {0, 1, 4, 2, 5, 3});
  return reshape(pixels, {s[0], depth, s[2] * b, s[3] * b});
}

Symbol space_to_depth(NodeContext& at) {
  const Blocks blocks(at);
  const int64_t b = blocks.size;
  const TensorShape& s = at[0].shape();
  const Symbol pixels =
      transpose(reshape(at[0], {s[0], s[1], s[2] / b, b, s[3] / b, b}),
                blocks.is_depth_last ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4});
  return reshape(pixels, {s[0], s[1] * b * b, s[2] / b, s[3] / b});
}

}  // namespace

OnnxOps shape_ops() {
  return {
      {"Concat", "inputs* -> output", "axis", concatenate},
      {"DepthToSpace", "input -> output", "blocksize mode=DCR|CRD", depth_to_space},
      {"Dropout", "data ratio? training_mode? -> output mask?", "ratio seed", dropout},
      {"Expand", "input shape -> output", "", expand_to},
      {"Flatten", "input -> output", "axis", flatten_at},
      {"Identity", "input -> output", "", identity},
      {"Pad", "data pads? constant_value? axes? -> output",
       "mode=constant|reflect|edge|wrap pads value", pad_axes},
      {"Reshape", "data shape -> reshaped", "allowzero", reshape_to},
      {"Shape", "data -> shape", "start end", shape_of},
      {"Size", "data -> size", "", size_of},
      {"Slice", "data starts? ends? axes? steps? -> output", "starts ends axes", slice_axes},
      {"SpaceToDepth", "input -> output", "blocksize mode=DCR|CRD", space_to_depth},
      {"Split", "input split? -> outputs*", "axis split num_outputs", split},
      {"Squeeze", "data axes? -> squeezed", "axes", squeeze},
      {"Tile", "input repeats -> output", "", tile},
      {"Transpose", "data -> transposed", "perm", permute},
      {"Unsqueeze", "data axes? -> expanded", "axes", unsqueeze_axes},
  };
}

}  // namespace lanewise::onnx
