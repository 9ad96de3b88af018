#include <algorithm>
#include <cmath>

#include "core/rules/promotion.h"
#include "kernels/resize/cpu_resize_kernel.h"
#include "model/lower/apply_kernel.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

/// One axis. Its scale is kept as a ratio, so that a position between two pixels is exactly there.
struct ResizedAxis {
  double unscaled(double length) const {
    const double exact = length * denominator / numerator;
    // Further out, a float32 has no room for half a pixel.
    return has_float_positions && std::abs(exact) < 1 << 22 ? static_cast<float>(exact) : exact;
  }

  /// Where an output lies among the inputs.
  double source_of(double index, const std::string& transform) const {
    const auto in = static_cast<double>(input);
    const auto out = static_cast<double>(output);
    const double centre = unscaled(index + 0.5) - 0.5;
    if (transform == "asymmetric") return unscaled(index);
    if (transform == "align_corners") return output > 1 ? index * (in - 1) / (out - 1) : 0;
    if (transform == "pytorch_half_pixel") return output > 1 ? centre : 0;
    if (transform == "tf_half_pixel_for_nn") return centre + 0.5;
    if (transform == "half_pixel_symmetric")
      return unscaled(index + 0.5 - (out / 2)) + ((in - 1) / 2);
    if (transform != "tf_crop_and_resize") return centre;
    return (in - 1) *
           (output > 1 ? start + (index * (end - start) / (out - 1)) : (start + end) / 2);
  }

  int64_t axis;
  int64_t input;
  int64_t output = 0;
  double numerator = 1;
  double denominator = 1;
  /// Of the region that is cropped.
  double start = 0;
  double end = 1;
  /// A float32 scale stands for a number near it: with 0.2, pixel 1 is from pixel 5 and
  /// not 4.9999999.
  bool has_float_positions = false;
};

/// Before opset 11 it had other inputs, and other rules for positions.
bool is_old(const NodeContext& at) { return at.node.opset < 11 || at.op() == "Upsample"; }

std::vector<ResizedAxis> resized_axes(NodeContext& at, const std::string& transform) {
  const Symbol x = at[0];
  const Axes axes = at.integers("axes").value_or(axes_from(0, x.rank()));
  const auto list = [&](size_t input, size_t each) {
    std::vector<double> values =
        at[input] && at[input].count() > 0 ? at.reals_in(input) : std::vector<double>();
    if (!values.empty() && values.size() != each * axes.size())
      expected(each * axes.size(), " numbers in input ", input, ", got ", values.size());
    return values;
  };
  const std::vector<double> scales =
      at.find("scales") != nullptr ? at.reals("scales") : list(is_old(at) ? 1 : 2, 1);
  const std::vector<double> sizes = list(3, 1);
  const std::vector<double> region =
      transform == "tf_crop_and_resize" ? list(1, 2) : std::vector<double>();
  if (scales.size() + sizes.size() != axes.size())
    expected("either a scale or a size for each of axes ", axes);

  std::vector<ResizedAxis> all;
  for (size_t k = 0; k < axes.size(); ++k) {
    ResizedAxis each{static_cast<int64_t>(x.axis(axes[k])), x.extent(axes[k])};
    each.numerator = sizes.empty() ? scales[k] : sizes[k];
    each.denominator = sizes.empty() ? 1 : static_cast<double>(std::max<int64_t>(each.input, 1));
    each.has_float_positions = sizes.empty() && at.text("mode", "nearest") == "nearest";
    if (!region.empty())
      std::tie(each.start, each.end) = std::pair(region[k], region[k + axes.size()]);
    constexpr double kFarOutside = 1e6;
    if (!(std::abs(each.start) + std::abs(each.end) < kFarOutside))
      expected("a region near the input");
    all.push_back(each);
  }
  const std::string policy =
      sizes.empty() ? "stretch" : at.text("keep_aspect_ratio_policy", "stretch");
  if (policy != "stretch") {
    const auto [least, most] =
        std::minmax_element(all.begin(), all.end(), [](const auto& a, const auto& b) {
          return a.numerator * b.denominator < b.numerator * a.denominator;
        });
    const ResizedAxis chosen = policy == "not_larger" ? *least : *most;
    for (ResizedAxis& each : all)
      std::tie(each.numerator, each.denominator) = std::pair(chosen.numerator, chosen.denominator);
  }
  for (ResizedAxis& each : all) {
    const double share = sizes.empty() ? each.end - each.start : 1;
    const double exact =
        static_cast<double>(each.input) * share * each.numerator / each.denominator;
    const bool is_kept = each.numerator == 1 && share == 1;
    // A scale is a float32, and so is its product: 10 times 0.7 makes 7.
    const double extent = !sizes.empty()                  ? exact + 0.5
                          : is_kept || !(exact < 1 << 24) ? exact
                                                          : static_cast<float>(exact);
    if (std::isnan(extent) || each.numerator < 0 || share < 0 || extent > INT32_MAX)
      expected("extents from 0 to 2^31 - 1, got ", exact);
    each.output = static_cast<int64_t>(extent);
  }
  return all;
}

Symbol resample(Symbol x, const ResizeOptions& options) {
  if (options.axes.empty()) return x;
  CpuResizeKernel::check_type(x.type(), options);
  const auto configure = [options](const Configuration& call) {
    return configured<CpuResizeKernel>(call.input(0), call.output(0), options);
  };
  return apply_kernel("Resize", {x},
                      {{CpuResizeKernel::result_shape(x.shape(), options), x.type()}},
                      BuiltIn::kKeepsLayout, configure)[0];
}

int64_t rounded(double position, const std::string& rounding, int64_t extent) {
  const double whole = rounding == "floor"               ? std::floor(position)
                       : rounding == "ceil"              ? std::ceil(position)
                       : rounding == "round_prefer_ceil" ? std::floor(position + 0.5)
                                                         : std::ceil(position - 0.5);
  return static_cast<int64_t>(std::clamp(whole, 0.0, static_cast<double>(extent - 1)));
}

/// Axes whose pixels are those nearest the centres go to the kernel, and the others are gathered.
Symbol pick_nearest(NodeContext& at, const std::vector<ResizedAxis>& axes,
                    const std::string& transform) {
  Symbol x = at[0];
  ResizeOptions options{{}, {}, ResizeMode::kNearest};
  for (const ResizedAxis& each : axes) {
    const char* const old = each.numerator < each.denominator ? "ceil" : "floor";
    const std::string rounding = at.text("nearest_mode", is_old(at) ? old : "round_prefer_floor");
    const ResizeFilter centres(each.input, each.output, ResizeMode::kNearest);
    std::vector<int64_t> pixels(each.output);
    bool is_centred = true;
    for (int64_t index = 0; index < each.output; ++index) {
      pixels[index] =
          rounded(each.source_of(static_cast<double>(index), transform), rounding, each.input);
      is_centred = is_centred && pixels[index] == centres.nearest(index);
    }
    if (!is_centred) x = take(x, at.emit.constant(pixels), each.axis);
    if (!is_centred) continue;
    options.axes.push_back(each.axis);
    options.size.push_back(each.output);
  }
  return resample(x, options);
}

Symbol interpolate(NodeContext& at, const std::vector<ResizedAxis>& axes,
                   const std::string& transform) {
  const bool is_wide = is_integer(at[0].type()) && data_size_from_type(at[0].type()) > 2;
  Symbol x = is_wide ? cast(at[0], DataType::F64) : at[0];
  ResizeOptions options{
      {}, {}, at.text("mode") == "cubic" ? ResizeMode::kCubic : ResizeMode::kLinear};
  for (const ResizedAxis& each : axes) {
    ResizeGeometry geometry{each.source_of(1, transform) - each.source_of(0, transform),
                            each.source_of(0, transform)};
    if (geometry.scale < 0) {
      x = flip(x, each.axis);
      geometry = {-geometry.scale, static_cast<double>(each.input - 1) - geometry.shift};
    }
    geometry.width = at.is_set("antialias") ? std::max(each.denominator / each.numerator, 1.0) : 1;
    geometry.cubic = at.real("cubic_coeff_a", -0.75);
    geometry.excludes_outside = at.is_set("exclude_outside");
    options.axes.push_back(each.axis);
    options.size.push_back(each.output);
    options.geometries.push_back(geometry);
  }
  x = resample(x, options);
  return is_wide ? cast(apply(Op::kRint, x), at[0].type()) : x;
}

Symbol resize(NodeContext& at) {
  // Tables are made for each output along an axis, before any is computed.
  constexpr int64_t kLongestAxis = 1 << 26;
  const std::string transform =
      at.text("coordinate_transformation_mode", is_old(at) ? "asymmetric" : "half_pixel");
  std::vector<ResizedAxis> axes;
  TensorShape shape = at[0].shape();
  for (const ResizedAxis& each : resized_axes(at, transform)) {
    shape[each.axis] = each.output;
    if (each.numerator != each.denominator || each.start != 0 || each.end != 1)
      axes.push_back(each);
  }
  if (count_of(expand(like(at[0], 0), shape).shape()) == 0) return expand(like(at[0], 0), shape);
  for (const ResizedAxis& each : axes) {
    if (each.input == 0 || each.output > kLongestAxis)
      expected("from 1 to 2^26 elements along a resized axis, got ", each.output, " of ",
               each.input);
  }
  Symbol y = at.text("mode", "nearest") == "nearest" ? pick_nearest(at, axes, transform)
                                                     : interpolate(at, axes, transform);

  for (size_t k = 0; transform == "tf_crop_and_resize" && k < axes.size(); ++k) {
    std::vector<uint8_t> is_inside(axes[k].output);
    for (size_t index = 0; index < is_inside.size(); ++index) {
      const double source = axes[k].source_of(static_cast<double>(index), transform);
      is_inside[index] = source >= 0 && source <= static_cast<double>(axes[k].input - 1) ? 1 : 0;
    }
    y = where(along(at.emit.constant(is_inside, DataType::BOOL), axes[k].axis, y), y,
              like(y, at.real("extrapolation_value", 0)));
  }
  return y;
}

}  // namespace

OnnxOps resize_ops() {
  return {
      {"Resize", "X roi? scales? sizes? -> Y",
       "antialias axes "
       "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_"
       "corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize "
       "cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy=stretch|not_larger|not_smaller mode=nearest|linear|cubic "
       "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
       resize},
      {"Upsample", "X scales? -> Y", "mode=nearest|linear|bilinear scales", resize},
  };
}

}  // namespace lanewise::onnx
