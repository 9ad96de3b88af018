#include <algorithm>

#include "core/rules/promotion.h"
#include "model/lower/normalize.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

double epsilon_of(const NodeContext& at) { return at.real("epsilon", 1e-5F); }

/// Before opset 13, all the axes from `axis` on count as one.
template <class Function>
Symbol along_softmax_axis(NodeContext& at, Function function) {
  const bool flattens = at.node.opset < 13;
  const size_t axis = at[0].axis(at.integer("axis", flattens ? 1 : -1));
  if (at[0].count() == 0) return at[0];
  if (!flattens || axis + 1 == at[0].rank()) return function(at[0], static_cast<int64_t>(axis));
  return reshape(function(flatten(at[0], axis), 1), at[0].shape());
}

template <bool kTakesLog>
Symbol softmax(NodeContext& at) {
  return along_softmax_axis(at, [](Symbol x, int64_t axis) {
    return call(kTakesLog ? "LogSoftmax" : "Softmax", {x}, {{"axis", axis}});
  });
}

Symbol hardmax(NodeContext& at) {
  return along_softmax_axis(at, [](Symbol x, int64_t axis) {
    const Symbol first = call("Argmax", {x}, {{"axis", axis}, {"keepdims", true}});
    return cast(equal(iota_along(axis, x), first), x.type());
  });
}

/// Sets the outputs that training would use, if they are wanted.
void set_statistics(NodeContext& at, Symbol x, const Norm& norm, size_t mean,
                    size_t inverse_deviation) {
  if (!at.wants(mean) && !at.wants(inverse_deviation)) return;
  const Symbol wide = widened(x);
  const Symbol variance =
      norm.centers ? reduce("Var", wide, norm.axes) : reduce("Mean", wide * wide, norm.axes);
  at.set(mean, cast(reduce("Mean", wide, norm.axes), DataType::F32));
  at.set(inverse_deviation, cast(1 / apply(Op::kSqrt, variance + norm.epsilon), DataType::F32));
}

template <bool kCenters>
Symbol layer_norm(NodeContext& at) {
  const Norm norm{kCenters, axes_from(at[0].axis(at.integer("axis", -1)), at[0].rank()),
                  epsilon_of(at)};
  set_statistics(at, at[0], norm, kCenters ? 1 : SIZE_MAX, kCenters ? 2 : 1);
  // The result has the type of the weights.
  return cast(norm.of(at[0], at[1], at[2]), at[1].type());
}

/// Of the sum of an input, what skips past it, and a bias.
template <bool kCenters>
Symbol skip_layer_norm(NodeContext& at) {
  const Symbol bias = at[kCenters ? 4 : 3];
  const Symbol sum = bias ? at[0] + bias + at[1] : at[0] + at[1];
  const Norm norm{kCenters, {-1}, at.real("epsilon", 1e-12F)};
  set_statistics(at, sum, norm, 1, 2);
  at.set(3, sum);
  return norm.of(sum, at[2], kCenters ? at[3] : Symbol());
}

Symbol embed_layer_norm(NodeContext& at) {
  const Symbol ids = at[0];
  Symbol sum = take(at[2], ids, 0) + take(at[3], at[8] ? at[8] : iota(at.emit, ids.extent(1)), 0);
  if (at[1] && at[4]) sum = sum + take(at[4], at[1], 0);
  if (at.wants(1)) {
    at.set(1, at[7] ? reduce("Sum", cast(equal(at[7], like(at[7], 1)), DataType::S32), {1}, false)
                    : expand(at.emit.scalar(0, DataType::S32), {ids.extent(0)}));
  }
  at.set(2, sum);
  return Norm{true, {-1}, at.real("epsilon", 1e-12F)}.of(sum, at[5], at[6]);
}

Symbol by_channel(Symbol vector, Symbol x) {
  return cast(x.rank() > 1 ? along(vector, 1, x) : vector, x.type());
}

Symbol batch_norm(NodeContext& at) {
  const Symbol x = at[0];
  // With spatial = 0, each has the shape of an example.
  const auto parameter = [&](size_t k) {
    return at[k].rank() == 1 ? by_channel(at[k], x) : cast(at[k], x.type());
  };
  const Symbol scale = parameter(1) / apply(Op::kSqrt, parameter(4) + epsilon_of(at));
  return ((x - parameter(3)) * scale) + parameter(2);
}

Symbol instance_norm(NodeContext& at) {
  const Symbol x = at[0];
  return Norm{true, axes_from(x.axis(2), x.rank()), epsilon_of(at)}.of(x, by_channel(at[1], x),
                                                                       by_channel(at[2], x));
}

Symbol group_norm(NodeContext& at) {
  const Symbol x = at[0];
  const int64_t groups = at.positive("num_groups");
  const Symbol grouped = reshape(
      x, joined({x.extent(0), groups, x.extent(1) / groups}, extents_from(x.shape(), 2, x.rank())));
  // Before opset 21 there is one for each group, and not for each channel.
  const auto parameter = [&](size_t k) {
    return reshape(at[k], joined({groups, -1}, TensorShape::filled(x.rank() - 2, 1)));
  };
  const Norm norm{true, axes_from(2, grouped.rank()), epsilon_of(at)};
  return reshape(norm.of(grouped, parameter(1), parameter(2)), x.shape());
}

Symbol mean_variance_norm(NodeContext& at) {
  const Axes given = at.integers("axes").value_or(Axes{0, 2, 3});
  const Axes axes = given.empty() ? axes_from(0, at[0].rank()) : distinct_axes(at[0], given);
  return (at[0] - reduce("Mean", at[0], axes)) /
         (reduce("Std", at[0], axes) + at.real("epsilon", 1e-9F));
}

Symbol lp_norm(NodeContext& at) {
  const Symbol x = at[0];
  const Axes axes{at.integer("axis", -1)};
  const Symbol length = at.integer("p", 2) == 1 ? reduce("Sum", apply(Op::kAbs, x), axes)
                                                : apply(Op::kSqrt, reduce("Sum", x * x, axes));
  return where(equal(length, like(x, 0)), like(x, 0), x / length);
}

Symbol local_response_norm(NodeContext& at) {
  const Symbol x = at[0];
  const int64_t size = at.positive("size");
  if (x.count() == 0) return x;
  // A wider window would add only zeros.
  const int64_t before = std::min((size - 1) / 2, x.extent(1) - 1);
  const int64_t after = std::min(size / 2, x.extent(1) - 1);
  const Symbol squares = pad(x * x, 1, before, after, like(x, 0));
  const Symbol sums =
      reduce("Sum", windows(squares, 1, x.extent(1), 1, before + 1 + after), {-1}, false);
  const double scale = at.real("alpha", 1e-4F) / static_cast<double>(size);
  return x / apply(Op::kPower, at.real("bias", 1) + (scale * sums), like(x, at.real("beta", 0.75)));
}

}  // namespace

OnnxOps normalization_ops() {
  constexpr unsigned kWidens = OnnxOp::kWidens;
  // Statistics are always taken in float32 or better.
  constexpr const char* kLayer = "axis epsilon stash_type";
  constexpr const char* kSimplified = "X scale -> Y inv_std_var?";
  return {
      {"BatchNormalization", "X scale B mean var -> Y", "epsilon momentum spatial training_mode=0",
       batch_norm, kWidens},
      {"GroupNormalization", "X scale bias -> Y", "epsilon num_groups stash_type", group_norm,
       kWidens},
      {"Hardmax", "input -> output", "axis", hardmax},
      {"InstanceNormalization", "input scale B -> output", "epsilon", instance_norm, kWidens},
      {"LayerNormalization", "X Scale B? -> Y Mean? InvStdDev?", "axis epsilon stash_type=1",
       layer_norm<true>},
      {"LogSoftmax", "input -> output", "axis", softmax<true>},
      {"LpNormalization", "input -> output", "axis p=1|2", lp_norm, kWidens},
      {"LRN", "X -> Y", "alpha beta bias size", local_response_norm, kWidens},
      {"MeanVarianceNormalization", "X -> Y", "axes epsilon", mean_variance_norm, kWidens},
      {"RMSNormalization", "X scale -> Y", kLayer, layer_norm<false>},
      {"Softmax", "input -> output", "axis", softmax<false>},
      // ONNX Runtime writes this one of its own in the default domain.
      {"SimplifiedLayerNormalization", kSimplified, kLayer, layer_norm<false>},
      {"com.microsoft.SimplifiedLayerNormalization", kSimplified, kLayer, layer_norm<false>},
      {"com.microsoft.EmbedLayerNormalization",
       "input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta "
       "mask? position_ids? -> output mask_index? embedding_sum?",
       "epsilon mask_index_type=0|1", embed_layer_norm},
      {"com.microsoft.SkipLayerNormalization",
       "input skip gamma beta? bias? -> output mean? inv_std_var? sum?", "epsilon",
       skip_layer_norm<true>},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       "input skip gamma bias? -> output mean? inv_std_var? sum?", "epsilon",
       skip_layer_norm<false>},
  };
}

}  // namespace lanewise::onnx
