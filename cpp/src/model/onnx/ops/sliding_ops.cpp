// Convolution and pooling.

#include "model/onnx/ops/sliding_ops.h"

#include <algorithm>
#include <cmath>

#include "kernels/sliding/cpu_pool_kernel.h"
#include "model/lower/apply_kernel.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

SlidingOptions sliding_options(const NodeContext& at) {
  const size_t rank = spatial_rank(at.op().c_str(), "X", at[0].shape());
  // Some exporters write an empty list for the default.
  const auto list = [&at](const char* name, size_t count, int64_t usual) {
    const Axes given = at.integers(name).value_or(Axes());
    if (!given.empty() && given.size() != count) expected(count, " ", name, ", got ", given);
    return given.empty() ? Axes::filled(count, usual) : given;
  };
  SlidingOptions options{list("strides", rank, 1), list("dilations", rank, 1)};
  const std::string automatic = at.text("auto_pad", "NOTSET");
  const bool is_given = automatic == "NOTSET";
  const Axes pads = list("pads", 2 * rank, 0);
  if (!is_given && pads != Axes::filled(2 * rank, 0))
    expected("pads or an auto_pad, got ", pads, " and ", automatic);
  options.before = extents_from(pads, 0, rank);
  options.after = extents_from(pads, rank, 2 * rank);
  if (automatic == "SAME_UPPER") options.padding = SlidingOptions::Padding::kSameUpper;
  if (automatic == "SAME_LOWER") options.padding = SlidingOptions::Padding::kSameLower;
  options.ceil_mode = is_given && at.is_set("ceil_mode");
  return options;
}

Symbol conv(NodeContext& at) {
  ConvOptions options = conv_options(at, at[0], at[1]);
  options.allows_winograd = true;
  return convolve(at[0], at[1], at[2], options);
}

Symbol conv_transpose(NodeContext& at) {
  ConvOptions options = conv_options(at, at[0], at[1]);
  SlidingOptions& sliding = options.sliding;
  const size_t rank = sliding.stride.size();
  const Axes extra = at.integers("output_padding").value_or(Axes{0});
  const Axes wanted = at.integers("output_shape").value_or(Axes());
  // Before opset 11, an output_shape alone takes an odd element from the end.
  const bool is_upper = sliding.padding == SlidingOptions::Padding::kSameUpper ||
                        (sliding.padding == SlidingOptions::Padding::kGiven && at.node.opset < 11);
  const bool is_automatic = !wanted.empty() || sliding.padding != SlidingOptions::Padding::kGiven;
  if (!wanted.empty() && wanted.size() < rank)
    expected("an output_shape of ", rank, " axes, got ", wanted);
  options.is_transposed = true;
  options.output_padding = sliding.stride;
  sliding.padding = SlidingOptions::Padding::kGiven;
  // What lies past the reach of the last input holds only the bias.
  Axes margin_before = Axes::filled(rank + 2, 0);
  Axes margin_after = margin_before;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = option_for("ConvTranspose", "stride", sliding.stride, axis, rank, 1);
    int64_t more = option_for("ConvTranspose", "output_padding", extra.empty() ? Axes{0} : extra,
                              axis, rank, 0);
    if (is_automatic) {
      const int64_t input = at[0].shape()[axis + 2];
      const int64_t full = times(input - 1, stride) +
                           times(at[1].shape()[axis + 2] - 1, sliding.dilation[axis]) + 1 + more;
      const int64_t total = full - (wanted.empty() ? times(input, stride)
                                                   : times(wanted[wanted.size() - rank + axis], 1));
      sliding.before[axis] = std::max<int64_t>(is_upper ? total / 2 : total - (total / 2), 0);
      sliding.after[axis] = std::max<int64_t>(total - sliding.before[axis], 0);
      more += std::max<int64_t>(-total, 0);
    }
    const int64_t cancelled = std::clamp<int64_t>(sliding.after[axis], 0, more);
    sliding.after[axis] -= cancelled;
    options.output_padding[axis] = std::min(more - cancelled, stride - 1);
    margin_after[axis + 2] = more - cancelled - options.output_padding[axis];
  }
  if (margin_after == margin_before) return convolve(at[0], at[1], at[2], options);
  const Symbol y = call("Pad", {convolve(at[0], at[1], {}, options)},
                        {{"before", margin_before}, {"after", margin_after}});
  return at[2] ? y + along(at[2], 1, y) : y;
}

Symbol pool(Symbol x, const PoolOptions& options) {
  CpuPoolKernel::check_type(x.type(), options);
  const auto configure = [options](const Configuration& call) {
    return configured<CpuPoolKernel>(call.input(0), call.output(0), options, call.epilogue);
  };
  return apply_kernel("Pool", {x}, {{CpuPoolKernel::result_shape(x.shape(), options), x.type()}},
                      BuiltIn::kTakesEpilogue | BuiltIn::kKeepsLayout, configure)[0];
}

PoolOptions pool_options(const NodeContext& at, bool is_mean) {
  return {is_mean, at.required_integers("kernel_shape"), sliding_options(at),
          at.is_set("count_include_pad")};
}

/// Each window of `x` along new last axes, with `fill` wherever it reaches outside.
Symbol windows_of(Symbol x, const PoolOptions& options, double fill) {
  SlidingAxes axes;
  CpuPoolKernel::result_shape(x.shape(), options, &axes);
  const auto rank = static_cast<int64_t>(x.rank());
  for (int64_t axis = 2; axis < rank; ++axis) {
    const SlidingAxis& each = axes[kMostSpatialAxes + axis - rank];
    x = pad(x, axis, each.before,
            std::max<int64_t>(each.span(each.output) - each.before - each.input, 0), like(x, fill));
  }
  for (int64_t axis = 2; axis < rank; ++axis) {
    const SlidingAxis& each = axes[kMostSpatialAxes + axis - rank];
    x = windows(x, axis, each.output, each.stride, each.taps, each.dilation);
  }
  return x;
}

/// Of the first maximum in each window, among all the input's elements.
Symbol indices_of_maxima(NodeContext& at, const PoolOptions& options, Symbol maxima) {
  const Symbol x = at[0];
  // With storage_order, the spatial axes are numbered from the first to the last.
  Axes order = axes_from(0, x.rank());
  if (at.is_set("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Symbol numbers =
      transpose(reshape(iota(at.emit, x.count()), permuted(x.shape(), order)), order);
  const TensorShape flat = joined(maxima.shape(), {count_of(options.size)});
  const Symbol places = reshape(windows_of(numbers, options, -1), flat);
  const Symbol values = reshape(windows_of(x, options, 0), flat);
  const Symbol is_maximum =
      apply(Op::kBitwiseOr, equal(values, unsqueeze(maxima, -1)), apply(Op::kIsnan, values));
  const Symbol tap =
      call("Argmax", {is_maximum & (places >= 0)}, {{"axis", -1}, {"keepdims", true}});
  return reduce("Max", where(equal(iota_along(-1, places), tap), places, like(places, -1)), {-1},
                false);
}

Symbol max_pool(NodeContext& at) {
  const PoolOptions options = pool_options(at, false);
  const Symbol maxima = pool(at[0], options);
  if (at.wants(1)) at.set(1, indices_of_maxima(at, options, maxima));
  return maxima;
}

Symbol average_pool(NodeContext& at) { return average_pool_of(at, at[0]); }

template <class Sum>
Symbol p_norm(NodeContext& at, Sum sum) {
  const auto p = static_cast<double>(at.positive("p", 2));
  const Symbol total = sum(apply(Op::kPower, apply(Op::kAbs, at[0]), like(at[0], p)));
  return apply(Op::kPower, total, like(total, 1 / p));
}

Symbol lp_pool(NodeContext& at) {
  return p_norm(at, [&at](Symbol x) {
    const Symbol all = windows_of(x, pool_options(at, true), 0);
    return reduce("Sum", all, axes_from(x.rank(), all.rank()), false);
  });
}

Axes spatial_axes(Symbol x) { return axes_from(x.axis(1) + 1, x.rank()); }
Symbol global_average_pool(NodeContext& at) { return reduce("Mean", at[0], spatial_axes(at[0])); }
Symbol global_max_pool(NodeContext& at) { return reduce("Max", at[0], spatial_axes(at[0])); }
Symbol global_lp_pool(NodeContext& at) {
  return p_norm(at, [](Symbol x) { return reduce("Sum", x, spatial_axes(x)); });
}

}  // namespace

Symbol convolve(Symbol x, Symbol weight, Symbol bias, const ConvOptions& options) {
  const DataType type = CpuConvKernel::result_type(x.type(), weight.type(),
                                                   bias ? bias.type() : DataType::UNKNOWN, options);
  const ShapeOut shape = CpuConvKernel::result_shape(&x.shape(), &weight.shape(),
                                                     bias ? &bias.shape() : nullptr, options);
  const auto configure = [options](const Configuration& call) {
    return configured<CpuConvKernel>(call.input(0), call.input(1), call.input(2), call.output(0),
                                     options, call.epilogue);
  };
  return apply_kernel("Conv", {x, weight, bias}, {{shape, type}},
                      BuiltIn::kTakesEpilogue | BuiltIn::kChannelsLast, configure)[0];
}

ConvOptions conv_options(const NodeContext& at, Symbol x, Symbol weights) {
  const TensorShape& weight = weights.shape();
  if (weight.size() != x.rank())
    expected("weights with as many axes as ", x.shape(), ", got ", weight);
  ConvOptions options{sliding_options(at), at.integer("group", 1)};
  const Axes kernel = at.integers("kernel_shape").value_or(Axes());
  if (!kernel.empty() && kernel != extents_from(weight, 2, weight.size()))
    expected("weights of kernel_shape ", kernel, ", got ", weight);
  return options;
}

Symbol average_pool_of(const NodeContext& at, Symbol x) { return pool(x, pool_options(at, true)); }

OnnxOps sliding_ops() {
  return {
      {"AveragePool", "X -> Y", LANEWISE_WINDOW "ceil_mode count_include_pad", average_pool},
      {"Conv", "X W B? -> Y", LANEWISE_WINDOW "group", conv},
      {"ConvTranspose", "X W B? -> Y", LANEWISE_WINDOW "group output_padding output_shape",
       conv_transpose},
      {"GlobalAveragePool", "X -> Y", "", global_average_pool},
      {"GlobalLpPool", "X -> Y", "p", global_lp_pool, OnnxOp::kWidens},
      {"GlobalMaxPool", "X -> Y", "", global_max_pool},
      {"LpPool", "X -> Y", LANEWISE_WINDOW "ceil_mode p", lp_pool, OnnxOp::kWidens},
      {"MaxPool", "X -> Y Indices?", LANEWISE_WINDOW "ceil_mode storage_order", max_pool},
  };
}

}  // namespace lanewise::onnx
