#include "model/lower/attention.h"

#include <cmath>
#include <utility>

#include "model/lower/algebra.h"
#include "model/lower/apply_kernel.h"

namespace lanewise::model {
namespace {

TensorShape last_two(Symbol x) { return extents_from(x.shape(), x.rank() - 2, x.rank()); }

/// The value of a symbol whose elements are all one constant.
std::optional<double> uniform_value(Symbol x) {
  return x.selection() != nullptr ? x.operand(0).number() : x.number();
}

/// Exporters fold the heads into the batch and out of it again.
Symbol before_regrouping(Symbol x) {
  const bool regroups = x.selection() != nullptr && x.operand(0).rank() >= 2 &&
                        graph::is_reshape(*x.selection(), x.operand(0).shape()) &&
                        last_two(x.operand(0)) == last_two(x);
  return regroups ? x.operand(0) : x;
}

/// If `x` is a multiple of another symbol, moves to that and multiplies `scale` to match.
bool peel_scale(Symbol& x, double& scale) {
  const bool divides = x.is("Divide");
  if (!divides && !x.is("Multiply")) return false;
  for (const size_t side : {1, 0}) {
    const Symbol rest = x.operand(1 - side);
    const double factor = x.operand(side).number().value_or(0);
    if (!std::isnormal(factor) || rest.shape() != x.shape() || rest.type() != x.type() ||
        (divides && side == 0))
      continue;
    scale = divides ? scale / factor : scale * factor;
    x = rest;
    return true;
  }
  return false;
}

/// Heads that were repeated for a group of queries' heads, each once.
Symbol distinct_heads(Symbol x) {
  const Symbol repeated = before_regrouping(x);
  const bool is_repeated =
      x.rank() >= 3 && repeated.rank() == x.rank() + 1 && repeated.selection() != nullptr &&
      repeated.selection()->strides.end()[-3] == 0 &&
      repeated.extent(-4) * repeated.extent(-3) == x.extent(-3) &&
      extents_from(x.shape(), 0, x.rank() - 3) == extents_from(repeated.shape(), 0, x.rank() - 3);
  return is_repeated ? select(repeated, -3, 0) : x;
}

/// What lies between the product of queries and keys, and their softmax.
struct Scores {
  /// Null if `x` is not such a product.
  Symbol product;
  double scale = 1;
  /// At most one: added, or else bools that keep a score or put `hidden` in its place.
  Symbol mask;
  double mask_scale = 1;
  bool hides_where_true = false;
  double hidden = -HUGE_VAL;
  /// Of the scores, where the mask meets them.
  TensorShape shape;
};

// NOLINTNEXTLINE(misc-no-recursion): a second mask ends the search.
Scores scores_in(Symbol x, Scores found) {
  constexpr int kMostSteps = 8;
  for (int step = 0; step < kMostSteps; ++step) {
    x = before_regrouping(x);
    if (!peel_scale(x, found.scale)) break;
  }
  // A product with narrow weights has the same name, and their codes for an operand.
  const auto is_matrix = [x](size_t k) {
    return x.operand(k).rank() >= 2 && x.operand(k).type() == x.type();
  };
  if (x.is("MatMul") && is_matrix(0) && is_matrix(1)) {
    found.product = x;
    return found;
  }
  const bool adds = x.is("Add");
  if (found.mask || !(adds || x.is("Where"))) return {};
  found.shape = x.shape();
  found.mask_scale = found.scale;
  for (const size_t side : {0, 1}) {
    const Symbol scores = x.operand(adds ? side : 1 + side);
    const Symbol other = x.operand(adds ? 1 - side : 2 - side);
    if (scores.shape() != x.shape() || other.type() != x.type() || (!adds && !uniform_value(other)))
      continue;
    found.mask = adds ? other : x.operand(0);
    found.hides_where_true = !adds && side == 1;
    if (!adds) found.hidden = *uniform_value(other) * found.mask_scale;
    if (Scores inner = scores_in(scores, found); inner.product) return inner;
  }
  return {};
}

/// `x`, whose batch broadcasts to that of `own`, with the batch of `wanted`.
Symbol regrouped(Symbol x, const TensorShape& own, const TensorShape& wanted) {
  const auto with_batch = [&x](const TensorShape& shape) {
    return joined(extents_from(shape, 0, shape.size() - 2), last_two(x));
  };
  return reshape(expand(x, with_batch(own)), with_batch(wanted));
}

}  // namespace

Symbol attend(Symbol q, Symbol k, Symbol v, Symbol mask, const AttentionOptions& options) {
  const DataType type = CpuAttentionKernel::result_type(
      q.type(), k.type(), v.type(), mask ? mask.type() : DataType::UNKNOWN, options);
  const ShapeOut shape = CpuAttentionKernel::result_shape(&q.shape(), &k.shape(), &v.shape(),
                                                          mask ? &mask.shape() : nullptr);
  const auto configure = [options](const Configuration& call) {
    return configured<CpuAttentionKernel>(call.input(0), call.input(1), call.input(2),
                                          call.input(3), call.output(0), options, call.epilogue);
  };
  return apply_kernel("Attention", {q, k, v, mask}, {{shape, type}},
                      BuiltIn::kTakesEpilogue | BuiltIn::kKeepsLayout, configure)[0];
}

Symbol written_attention(Symbol weights, Symbol v) {
  if (weights.rank() < 2 || v.rank() < 2 || weights.count() == 0 || v.type() != weights.type() ||
      v.extent(-2) != weights.extent(-1))
    return {};
  AttentionOptions options;
  options.undefined_weights = UndefinedWeights::kNan;
  Symbol softmax = before_regrouping(weights);
  // PyTorch's exporters clear the weights that are NaN.
  if (softmax.is("Where") && softmax.operand(0).is("Isnan") && softmax.operand(1).number() == 0.0 &&
      softmax.operand(0).operand(0) == softmax.operand(2) &&
      softmax.shape() == softmax.operand(2).shape()) {
    options.undefined_weights = UndefinedWeights::kZero;
    softmax = softmax.operand(2);
  }
  if (!softmax.is("Softmax") ||
      softmax.axis(softmax.made_by()->GetAttr("axis")->as_integer()) + 1 != softmax.rank())
    return {};
  Scores scores = scores_in(softmax.operand(0), {});
  ShapeOut batch = extents_from(weights.shape(), 0, weights.rank() - 2);
  const TensorShape batch_of_v = extents_from(v.shape(), 0, v.rank() - 2);
  if (!scores.product || scores.product.type() != v.type() ||
      !broadcast_shape("matmul", "v", &batch_of_v, batch) ||
      joined(*batch, last_two(weights)) != weights.shape())
    return {};

  Symbol q = scores.product.operand(0);
  Symbol k = scores.product.operand(1);
  // The half types round those products, which the kernel would not.
  const bool takes_scales = !is_half(v.type());
  if (takes_scales) peel_scale(q, scores.scale);
  if (takes_scales) peel_scale(k, scores.scale);
  k = move_axis(k, -1, -2);
  if (takes_scales) peel_scale(k, scores.scale);
  if (!std::isnormal(static_cast<float>(scores.scale))) return {};
  options.scale = scores.scale;
  options.hidden_score = scores.hidden;

  Symbol mask = scores.mask;
  const TensorShape shape = mask ? scores.shape : scores.product.shape();
  if (mask && mask.type() == DataType::BOOL) {
    if (scores.hides_where_true) mask = apply(Op::kLogicalNot, mask);
  } else if (mask && mask.type() != v.type()) {
    return {};
  } else if (mask) {
    mask = uniform_value(mask) == 0.0 ? Symbol()
           : scores.mask_scale != 1   ? mask * scores.mask_scale
                                      : mask;
  }
  const Symbol result = attend(regrouped(q, scores.product.shape(), shape),
                               distinct_heads(regrouped(k, scores.product.shape(), shape)),
                               distinct_heads(regrouped(v, weights.shape(), shape)), mask, options);
  return reshape(result, joined(*batch, last_two(result)));
}

}  // namespace lanewise::model
