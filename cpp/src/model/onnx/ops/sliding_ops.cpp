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

/// Whether a transposed convolution would fill few lanes, and its phases have equal numbers of
/// taps.
bool gains_by_joining_phases(Symbol x, Symbol weights, const ConvOptions& options) {
  constexpr int64_t kFewChannels = 8;
  CpuConvKernel::result_shape(&x.shape(), &weights.shape(), nullptr, options);
  if (options.groups != 1 || x.count() == 0 || weights.count() == 0 ||
      weights.extent(0) < kFewChannels || weights.extent(1) > kFewChannels)
    return false;
  const SlidingOptions& sliding = options.sliding;
  for (size_t axis = 0; axis < sliding.stride.size(); ++axis) {
    const int64_t taps = weights.shape()[axis + 2];
    const int64_t full = ((x.shape()[axis + 2] - 1) * sliding.stride[axis]) + taps;
    if (sliding.dilation[axis] != 1 || taps % sliding.stride[axis] != 0 ||
        sliding.before[axis] + sliding.after[axis] >= full)
      return false;
  }
  return count_of(sliding.stride) > 1;
}

/// Each phase of a filter becomes a filter with a stride of 1, and their results are interleaved.
/// It adds no output padding.
Symbol join_phases(Symbol x, Symbol weights, const SlidingOptions& sliding) {
  const auto rank = static_cast<int64_t>(sliding.stride.size());
  TensorShape split = extents_from(weights.shape(), 0, 2);
  TensorShape phase_shape{weights.extent(0), -1};
  Axes phases_first{0, 1};
  Axes taps_last;
  Axes interleaved{0, 1};
  for (int64_t axis = 0; axis < rank; ++axis) {
    phase_shape.push_back(weights.extent(axis + 2) / sliding.stride[axis]);
    split = joined(split, {phase_shape[axis + 2], sliding.stride[axis]});
    phases_first.push_back((2 * axis) + 3);
    taps_last.push_back((2 * axis) + 2);
    interleaved = joined(interleaved, {rank + axis + 2, axis + 2});
  }
  ConvOptions unit;
  unit.is_transposed = true;
  const Symbol filters = transpose(reshape(weights, split), joined(phases_first, taps_last));
  const Symbol phases = convolve(x, reshape(filters, phase_shape), {}, unit);

  TensorShape shape{x.extent(0), weights.extent(1)};
  const TensorShape plane = extents_from(phases.shape(), 2, phases.rank());
  Symbol y = transpose(reshape(phases, joined(joined(shape, sliding.stride), plane)), interleaved);
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(plane[axis] * sliding.stride[axis]);
  y = reshape(y, shape);
  for (int64_t axis = 0; axis < rank; ++axis)
    y = slice(y, axis + 2, sliding.before[axis],
              shape[axis + 2] - sliding.before[axis] - sliding.after[axis]);
  return y;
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
  const bool joins_phases = gains_by_joining_phases(at[0], at[1], options);
  if (!joins_phases && margin_after == margin_before) return convolve(at[0], at[1], at[2], options);
  for (size_t axis = 0; joins_phases && axis < rank; ++axis)
    margin_after[axis + 2] += options.output_padding[axis];
  Symbol y =
      joins_phases ? join_phases(at[0], at[1], sliding) : convolve(at[0], at[1], {}, options);
  if (margin_after != margin_before)
    y = call("Pad", {y}, {{"before", margin_before}, {"after", margin_after}});
  if (at[2] && at[2].shape() != TensorShape{y.extent(1)})
    expected("a bias for each of ", y.extent(1), " output channels, got shape ", at[2].shape());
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
