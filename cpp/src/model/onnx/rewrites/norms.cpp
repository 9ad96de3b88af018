// Layer norms and RMS norms that are written out step by step.

#include "model/lower/normalize.h"
#include "model/onnx/rewrites/matcher.h"

namespace lanewise::onnx {
namespace {

bool is_power_of(Matcher& match, const ModelNode* node, double exponent) {
  return node != nullptr && node->type() == "Pow" && match.exponent(node->inputs[1]) == exponent;
}

/// What a value is the square root of, or one over that. kAbsent if it is neither.
// NOLINTNEXTLINE(misc-no-recursion): it goes one level down.
ValueId radicand_of(Matcher& match, ValueId value, bool is_inverted) {
  const ModelNode* node = match.maker_of(value);
  if (node == nullptr) return kAbsent;
  if (is_power_of(match, node, is_inverted ? -0.5 : 0.5)) return node->inputs[0];
  if (!is_inverted) return node->type() == "Sqrt" ? node->inputs[0] : kAbsent;
  const bool inverts = node->type() == "Reciprocal" ||
                       (node->type() == "Div" && match.number(node->inputs[0]) == 1.0);
  return inverts ? radicand_of(match, node->inputs.back(), false) : kAbsent;
}

Symbol written_norm(NodeContext& at) {
  const Norm norm{at.op() == "LayerNormalization",
                  distinct_axes(at[0], at.required_integers("axes")), at.real("epsilon")};
  return Matcher::with_rank(at, norm.of(at[0], at[1], at[2]));
}

/// If `radicand` is the mean square of `x` plus a number, makes `node` the norm of `x`.
bool replace_with_norm(Matcher& match, ModelNode& node, ValueId x, ValueId radicand) {
  const ModelNode* sum = match.maker_of(radicand, "Add");
  for (size_t side = 0; sum != nullptr && side < 2; ++side) {
    const std::optional<double> epsilon = match.number(sum->inputs[side]);
    const auto variance = match.reduction(sum->inputs[1 - side], "ReduceMean");
    const ModelNode* square = variance ? match.maker_of(variance->of) : nullptr;
    const bool is_small = epsilon >= 0.0 && epsilon <= 1.0;
    if (!is_small || square == nullptr || square->input(0) != x) continue;
    if (!is_power_of(match, square, 2) && (square->type() != "Mul" || square->inputs[1] != x))
      continue;
    // An exponent of a higher rank would renumber the axes.
    if (square->type() == "Pow" &&
        match.network.constants[square->inputs[1]].tensor->info().num_dimensions() > 1)
      continue;
    const ModelNode* difference = match.maker_of(x, "Sub");
    const auto mean =
        difference != nullptr ? match.reduction(difference->inputs[1], "ReduceMean") : std::nullopt;
    const bool centers = mean && mean->of == difference->inputs[0] && mean->axes == variance->axes;
    match.replace(node, centers ? "LayerNormalization" : "RMSNormalization", written_norm,
                  {centers ? mean->of : x}, {{"axes", variance->axes}, {"epsilon", *epsilon}});
    return true;
  }
  return false;
}

/// The weight and then the bias that follow a norm join it.
void absorb_parameter(const Matcher& match, ModelNode& node, size_t side) {
  const ModelNode* norm = match.sole_maker_of(node.inputs[side]);
  const ValueId parameter = node.inputs[1 - side];
  if (norm == nullptr || norm->lower != written_norm || !match.network.is_constant(parameter) ||
      norm->inputs.size() != (node.type() == "Mul" ? 1 : 2))
    return;
  const std::vector<ValueId> outputs = node.outputs;
  node = *norm;
  node.inputs.push_back(parameter);
  node.outputs = outputs;
}

}  // namespace

void rewrite_norm(Matcher& match, ModelNode& node) {
  for (size_t side = 0; side < 2; ++side) {
    const bool divides = node.type() == "Div" && side == 0;
    match.start_match();
    if ((divides || node.type() == "Mul") &&
        replace_with_norm(match, node, node.inputs[side],
                          radicand_of(match, node.inputs[1 - side], !divides)))
      return;
    if (node.type() == "Mul" || node.type() == "Add") absorb_parameter(match, node, side);
  }
}

}  // namespace lanewise::onnx
