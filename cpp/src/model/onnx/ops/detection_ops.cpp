#include <algorithm>
#include <cmath>

#include "core/rules/promotion.h"
#include "kernels/detection/cpu_roi_align_kernel.h"
#include "kernels/detection/cpu_suppression_kernel.h"
#include "model/lower/apply_kernel.h"
#include "model/onnx/ops/checked.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

/// The prelude: as many rows as could be selected, and how many are.
Symbol suppress(NodeContext& at) {
  Symbol boxes = cast(at[0], DataType::F32);
  const Symbol scores = cast(at[1], DataType::F32);
  if (scores.rank() != 3 || boxes.shape() != TensorShape{scores.extent(0), scores.extent(2), 4})
    expected("boxes of (images, count, 4) and scores of (images, classes, count), got ",
             boxes.shape(), " and ", scores.shape());
  if (at.is_set("center_point_box")) {
    const Symbol centre = slice(boxes, 2, 0, 2);
    const Symbol half = slice(boxes, 2, 2, 2) * 0.5;
    boxes = concat({centre - half, centre + half}, 2);
  }
  const auto is_given = [&at](size_t input) { return at[input] && at[input].count() > 0; };
  const CpuSuppressionKernel::Options options{
      std::clamp<int64_t>(is_given(2) ? at.integer_in(2) : 0, 0, scores.extent(2)),
      static_cast<float>(is_given(3) ? at.real_in(3) : 0),
      is_given(4) ? std::optional<float>(at.real_in(4)) : std::nullopt};
  const TensorShape rows{scores.extent(0) * scores.extent(1) * options.most_per_class, 3};
  const Symbols results = apply_dense<CpuSuppressionKernel>(
      "NonMaxSuppression", {boxes, scores}, {{rows, DataType::S64}, {TensorShape{}, DataType::S64}},
      options);
  at.set(1, results[1]);
  return results[0];
}

Symbol selected_boxes(NodeContext& at) { return slice(at[0], 0, 0, at.integer_in(1)); }

Symbol roi_align(NodeContext& at) {
  const Symbol images = move_axis(at[0], 1, -1);
  const int64_t count = at[2].count();
  if (images.rank() != 4 || !is_data_type_float(images.type()) ||
      images.extent(1) * images.extent(2) == 0 || at[1].shape() != TensorShape{count, 4})
    expected("float images with pixels, and four numbers for each index, got ", at[0].shape(),
             " and ", at[1].shape());
  const std::string usual = at.node.opset < 16 ? "output_half_pixel" : "half_pixel";
  const CpuRoiAlignKernel::Options options{
      at.real("spatial_scale", 1),
      at.text("coordinate_transformation_mode", usual.c_str()) == "half_pixel",
      at.integer("sampling_ratio", 0), at.text("mode", "avg") == "max"};
  const TensorShape shape{count, at.positive("output_height", 1), at.positive("output_width", 1),
                          images.extent(3)};
  const Symbol indices = checked_below(at[2], images.extent(0));
  const Symbol bins =
      apply_dense<CpuRoiAlignKernel>("RoiAlign", {images, cast(at[1], images.type()), indices},
                                     {{shape, images.type()}}, options)[0];
  return move_axis(bins, -1, 1);
}

/// One pixel along one axis, for each point of a grid. The weight and the flag may be absent.
struct Tap {
  Symbol index;
  Symbol weight;
  Symbol is_inside;
};

/// Keys' kernel with PyTorch's parameter, at distances up to 1 and from 1 to 2.
constexpr double kCubic = -0.75;
Symbol near_weight(Symbol d) { return ((((kCubic + 2) * d) - (kCubic + 3)) * d * d) + 1; }
Symbol far_weight(Symbol d) { return kCubic * (d - 1) * (d - 2) * (d - 2); }

std::vector<Tap> taps_along(const NodeContext& at, Symbol coordinate, int64_t extent) {
  const std::string mode = at.text("mode", "linear");
  const std::string padding = at.text("padding_mode", "zeros");
  const auto last = static_cast<double>(extent - 1);
  // The pixels that -1 and 1 stand for.
  const double low = at.is_set("align_corners") ? 0 : -0.5;
  const double span = last - (2 * low);
  const auto reflected = [&](Symbol x) {
    if (padding != "reflection" || span == 0) return x;
    return low + span - apply(Op::kAbs, apply(Op::kRemainder, x - low, like(x, 2 * span)) - span);
  };
  const auto tap = [&](Symbol pixel, Symbol weight) {
    return Tap{clip(cast(reflected(pixel), DataType::S64), 0, last), weight,
               padding == "zeros" ? (pixel >= 0) & (pixel <= last) : Symbol()};
  };
  Symbol x = ((coordinate + 1) * (span / 2)) + low;
  // Every tap is at the border by then, and infinity would make the weights NaN.
  if (padding == "border") x = clip(x, -2, last + 2);
  if (mode == "nearest") return {tap(apply(Op::kRint, reflected(x)), {})};
  const Symbol left = apply(Op::kFloor, x);
  const Symbol t = x - left;
  if (mode == "linear" || mode == "bilinear") return {tap(left, 1 - t), tap(left + 1, t)};
  return {tap(left - 1, far_weight(t + 1)), tap(left, near_weight(t)),
          tap(left + 1, near_weight(1 - t)), tap(left + 2, far_weight(2 - t))};
}

/// Gathers whole pixels, with their channels last.
Symbol grid_sample(NodeContext& at) {
  constexpr int64_t kMostAxes = 4;
  const Symbol x = at[0];
  const Symbol grid = widened(at[1]);
  const int64_t rank = grid.extent(-1);
  if (rank < 1 || rank > kMostAxes || x.rank() != grid.rank() ||
      static_cast<int64_t>(x.rank()) != rank + 2 || x.extent(0) != grid.extent(0))
    expected("a grid with a coordinate for each of up to four spatial axes of ", x.shape(),
             ", got ", grid.shape());
  const Symbol first = select(grid, -1, 0);
  std::vector<Tap> taps{{iota_along(0, first), {}, {}}};
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t extent = x.extent(axis + 2);
    const auto both = [](Op op, Symbol a, Symbol b) { return a && b ? apply(op, a, b) : b; };
    std::vector<Tap> corners;
    // The coordinates are in the opposite order to the axes.
    for (const Tap& own : taps_along(at, select(grid, -1, rank - 1 - axis), extent)) {
      for (const Tap& outer : taps) {
        corners.push_back({(outer.index * static_cast<double>(extent)) + own.index,
                           both(Op::kMultiply, outer.weight, own.weight),
                           both(Op::kBitwiseAnd, outer.is_inside, own.is_inside)});
      }
    }
    taps = std::move(corners);
  }

  const Symbol pixels = flatten(move_axis(x, 1, -1), rank + 1);
  Symbol sum;
  for (const Tap& tap : taps) {
    Symbol term = take(pixels, tap.index, 0);
    if (tap.weight) term = term * unsqueeze(tap.weight, -1);
    if (tap.is_inside) term = where(unsqueeze(tap.is_inside, -1), term, like(term, 0));
    sum = sum ? sum + term : term;
  }
  return move_axis(cast(sum, x.type()), -1, 1);
}

}  // namespace

OnnxOps detection_ops() {
  return {
      {"GridSample", "X grid -> Y",
       "align_corners mode=nearest|linear|bilinear|cubic|bicubic "
       "padding_mode=zeros|border|reflection",
       grid_sample, OnnxOp::kWidens},
      {"NonMaxSuppression",
       "boxes scores max_output_boxes_per_class? iou_threshold? score_threshold? -> "
       "selected_indices",
       "center_point_box=0|1", selected_boxes, 0, suppress},
      {"RoiAlign", "X rois batch_indices -> Y",
       "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height "
       "output_width sampling_ratio spatial_scale",
       roi_align, OnnxOp::kWidens},
  };
}

}  // namespace lanewise::onnx
