// A softmax or its logarithm, written out with the maximum subtracted first.

#include "model/onnx/rewrites/matcher.h"

namespace lanewise::onnx {
namespace {

Symbol written_softmax(NodeContext& at) {
  if (at[0].count() == 0) return at[0];
  return call(at.op().c_str(), {at[0]}, {{"axis", at.integer("axis")}});
}

}  // namespace

void rewrite_softmax(Matcher& match, ModelNode& node) {
  const ModelNode* logarithm =
      node.type() == "Sub" ? match.maker_of(node.inputs[1], "Log") : nullptr;
  if (logarithm == nullptr && node.type() != "Div") return;
  const auto sum =
      match.reduction(logarithm != nullptr ? logarithm->inputs[0] : node.inputs[1], "ReduceSum");
  const ModelNode* exp = sum ? match.maker_of(sum->of, "Exp") : nullptr;
  const ModelNode* shifted = exp != nullptr ? match.maker_of(exp->inputs[0], "Sub") : nullptr;
  if (shifted == nullptr || node.inputs[0] != (logarithm != nullptr ? exp->inputs[0] : sum->of))
    return;
  const auto max = match.reduction(shifted->inputs[1], "ReduceMax");
  if (!max || max->of != shifted->inputs[0] || max->axes != sum->axes || max->axes.size() != 1)
    return;
  match.replace(node, logarithm != nullptr ? "LogSoftmax" : "Softmax", written_softmax, {max->of},
                {{"axis", max->axes[0]}});
}

}  // namespace lanewise::onnx
