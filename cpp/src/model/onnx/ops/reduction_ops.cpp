#include <algorithm>
#include <cmath>

#include "core/rules/promotion.h"
#include "kernels/reduce/cpu_running_sum_kernel.h"
#include "model/lower/apply_kernel.h"
#include "model/onnx/ops/checked.h"
#include "model/onnx/ops/onnx_op.h"
#include "ops/common/built_in.h"

namespace lanewise::onnx {
namespace {

/// Keeps the axes, of which there may be none.
using Reducer = Symbol (*)(Symbol x, const Axes& axes);

Symbol sum_of(Symbol x, const Axes& axes) { return reduce("Sum", x, axes); }
Symbol sum_of_squares(Symbol x, const Axes& axes) { return sum_of(x * x, axes); }
Symbol sum_of_magnitudes(Symbol x, const Axes& axes) { return sum_of(apply(Op::kAbs, x), axes); }

Symbol as_real(Symbol x) { return is_data_type_float(x.type()) ? x : cast(x, DataType::F64); }

/// That of integers is exact, and rounds toward zero. Their own sum could overflow.
Symbol mean_of(Symbol x, const Axes& axes) {
  if (!is_integer(x.type()) || x.count() == 0) return reduce("Mean", x, axes);
  const Symbol wide = cast(x, x.type() == DataType::U64 ? DataType::U64 : DataType::S64);
  int64_t terms = 1;
  for (const int64_t axis : axes) terms *= x.extent(axis);
  const Symbol count = like(wide, static_cast<double>(terms));
  const Symbol rest = sum_of(apply(Op::kRemainder, wide, count), axes);
  const Symbol floor =
      sum_of(apply(Op::kFloorDivide, wide, count), axes) + apply(Op::kFloorDivide, rest, count);
  return where((floor < 0) & (apply(Op::kRemainder, rest, count) > 0), floor + 1, floor);
}

Symbol length_of(Symbol x, const Axes& axes) {
  return apply(Op::kSqrt, sum_of_squares(as_real(x), axes));
}
Symbol log_of_sum(Symbol x, const Axes& axes) { return apply(Op::kLog, sum_of(as_real(x), axes)); }

/// Of no elements, it is the far end of the type's range.
template <bool kIsMax>
Symbol extreme_of(Symbol x, const Axes& axes) {
  if (x.count() > 0) return reduce(kIsMax ? "Max" : "Min", x, axes);
  const double end = x.type() == DataType::BOOL && kIsMax ? 0 : kIsMax ? -HUGE_VAL : HUGE_VAL;
  return expand(like(x, end), sum_of(x, axes).shape());
}

Symbol log_of_sum_of_exps(Symbol given, const Axes& axes) {
  const Symbol x = as_real(given);
  const Symbol largest = extreme_of<true>(x, axes);
  const Symbol shift = where(apply(Op::kIsfinite, largest), largest, like(x, 0));
  return shift + apply(Op::kLog, sum_of(apply(Op::kExp, x - shift), axes));
}

/// Each round multiplies one half by the other.
Symbol product_of(Symbol x, const Axes& axes) {
  for (const int64_t axis : axes) {
    while (x.extent(axis) != 1) {
      x = pad(x, axis, 0, x.extent(axis) == 0 ? 2 : x.extent(axis) % 2, like(x, 1));
      const int64_t half = x.extent(axis) / 2;
      x = slice(x, axis, 0, half) * slice(x, axis, half, half);
    }
  }
  return x;
}

template <Reducer kReducer>
Symbol reduce_by(NodeContext& at) {
  const Symbol x = at[0];
  Axes axes = at.list("axes", 1).value_or(std::vector<int64_t>());
  if (axes.empty() && !at.is_set("noop_with_empty_axes")) axes = axes_from(0, x.rank());
  axes = distinct_axes(x, axes);
  TensorShape kept;
  for (const int64_t axis : axes_from(0, x.rank())) {
    if (std::count(axes.begin(), axes.end(), axis) == 0) kept.push_back(x.extent(axis));
  }
  const Symbol result = cast(kReducer(x, axes), x.type());
  return at.is_set("keepdims", true) ? result : reshape(result, kept);
}

template <bool kIsMax>
Symbol index_of_extreme(NodeContext& at) {
  const int64_t axis = at.integer("axis", 0);
  const bool takes_last = at.is_set("select_last_index");
  const Symbol index = call(kIsMax ? "Argmax" : "Argmin", {takes_last ? flip(at[0], axis) : at[0]},
                            {{"axis", axis}, {"keepdims", at.is_set("keepdims", true)}});
  return takes_last ? static_cast<double>(at[0].extent(axis) - 1) - index : index;
}

/// NaN is larger than any number.
Symbol top_k(NodeContext& at) {
  const Symbol x = at[0];
  const int64_t k = at[1] ? at.integer_in(1) : at.integer("k");
  const auto largest_of = [&](Symbol keys) {
    return at.emit.apply(
        Node(built_in_primitive("TopK", {{"k", k}, {"axis", at.integer("axis", -1)}})), {keys});
  };
  const bool takes_largest = at.is_set("largest", true);
  if (takes_largest || is_integer(x.type())) {
    const auto ordered = [&](Symbol y) { return takes_largest ? y : apply(Op::kInvert, y); };
    const Symbols found = largest_of(ordered(x));
    at.set(1, found[1]);
    return ordered(found[0]);
  }
  // No key is left to put NaN after infinity. So they tie, and a second search orders the two.
  const Symbol is_nan = apply(Op::kIsnan, x);
  const Symbols numbers = largest_of(where(is_nan, like(x, -HUGE_VAL), -x));
  const Symbols kinds = largest_of(where(is_nan, like(x, -1), cast(x < HUGE_VAL, x.type())));
  at.set(1, where(kinds[0] > 0, numbers[1], kinds[1]));
  return where(kinds[0] < 0, like(x, NAN), -numbers[0]);
}

Symbol cumulative_sum(NodeContext& at) {
  const int64_t axis = at.integer_in(1);
  const auto ordered = [&](Symbol x) { return at.is_set("reverse") ? flip(x, axis) : x; };
  Symbol x = ordered(is_data_type_float(at[0].type()) ? at[0] : cast(at[0], DataType::S64));
  const int64_t length = x.extent(axis);
  if (x.count() == 0) return at[0];
  if (at.is_set("exclusive")) x = slice(pad(x, axis, 1, 0, like(x, 0)), axis, 0, length);
  const Symbol planes =
      reshape(x, {count_of(extents_from(x.shape(), 0, x.axis(axis))), length, -1});
  const Symbol sums =
      apply_dense<CpuRunningSumKernel>("CumSum", {planes}, {{planes.shape(), x.type()}})[0];
  return cast(ordered(reshape(sums, x.shape())), at[0].type());
}

/// Of scores whose axis 1 has the classes, with the node's labels and weights.
Symbol negative_log_likelihood(NodeContext& at, Symbol scores) {
  Symbol labels = cast(at[1], DataType::S64);
  const Symbol by_class = move_axis(scores, 1, -1);
  if (labels.shape() != extents_from(by_class.shape(), 0, scores.rank() - 1))
    expected("a label for each row of ", scores.shape(), ", got ", labels.shape());
  Symbol counts = at.emit.scalar(1, DataType::BOOL);
  if (at.find("ignore_index") != nullptr)
    counts = apply(Op::kNotEqual, labels,
                   reshape(at.emit.constant(std::vector{at.integer("ignore_index")}), {}));
  const int64_t classes = scores.extent(1);
  labels = checked_below(where(counts, labels, like(labels, 0)), classes);
  const Symbol rows = reshape(iota(at.emit, labels.count()), labels.shape());
  const Symbol picked =
      take(reshape(by_class, {scores.count()}), (rows * static_cast<double>(classes)) + labels, 0);
  const Symbol zero = like(scores, 0);
  const Symbol weights =
      expand(where(counts, at[2] ? take(at[2], labels, 0) : like(scores, 1), zero), labels.shape());
  const Symbol losses = where(counts, -picked * weights, zero);
  const std::string reduction = at.text("reduction", "mean");
  if (reduction == "none") return losses;
  return reduction == "sum" ? call("Sum", {losses})
                            : call("Sum", {losses}) / call("Sum", {weights});
}

Symbol likelihood_loss(NodeContext& at) { return negative_log_likelihood(at, at[0]); }

Symbol cross_entropy_loss(NodeContext& at) {
  const Symbol scores = call("LogSoftmax", {at[0]}, {{"axis", 1}});
  at.set(1, scores);
  return negative_log_likelihood(at, scores);
}

}  // namespace

OnnxOps reduction_ops() {
  constexpr unsigned kWidens = OnnxOp::kWidens;
  constexpr const char* kReduce = "data axes? -> reduced";
  constexpr const char* kOptions = "axes keepdims noop_with_empty_axes";
  constexpr const char* kLoss = "ignore_index reduction=none|sum|mean";
  return {
      {"ArgMax", "data -> reduced", "axis keepdims select_last_index", index_of_extreme<true>},
      {"ArgMin", "data -> reduced", "axis keepdims select_last_index", index_of_extreme<false>},
      {"CumSum", "x axis -> y", "exclusive reverse", cumulative_sum, kWidens},
      {"NegativeLogLikelihoodLoss", "input target weight? -> loss", kLoss, likelihood_loss,
       kWidens},
      {"ReduceL1", kReduce, kOptions, reduce_by<sum_of_magnitudes>},
      {"ReduceL2", kReduce, kOptions, reduce_by<length_of>, kWidens},
      {"ReduceLogSum", kReduce, kOptions, reduce_by<log_of_sum>, kWidens},
      {"ReduceLogSumExp", kReduce, kOptions, reduce_by<log_of_sum_of_exps>, kWidens},
      {"ReduceMax", kReduce, kOptions, reduce_by<extreme_of<true>>},
      {"ReduceMean", kReduce, kOptions, reduce_by<mean_of>},
      {"ReduceMin", kReduce, kOptions, reduce_by<extreme_of<false>>},
      {"ReduceProd", kReduce, kOptions, reduce_by<product_of>, kWidens},
      {"ReduceSum", kReduce, kOptions, reduce_by<sum_of>},
      {"ReduceSumSquare", kReduce, kOptions, reduce_by<sum_of_squares>, kWidens},
      {"SoftmaxCrossEntropyLoss", "scores labels weights? -> output log_prob?", kLoss,
       cross_entropy_loss, kWidens},
      // Its results are always sorted.
      {"TopK", "X K? -> Values Indices", "axis k largest sorted", top_k},
  };
}

}  // namespace lanewise::onnx
