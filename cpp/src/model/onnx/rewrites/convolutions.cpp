// What a convolution can take over from its neighbours: a padding with zeros, and a batch norm.

#include <algorithm>
#include <cmath>

#include "model/onnx/rewrites/matcher.h"
#include "registry/node.h"

namespace lanewise::onnx {
namespace {

void absorb_padding(Matcher& match, ModelNode& conv) {
  const ModelNode* pad = match.sole_maker_of(conv.inputs[0], "Pad");
  if (pad == nullptr || pad->input(3) != kAbsent) return;
  const Attributes padding(*pad->primitive);
  const Attributes own(*conv.primitive);
  auto widths = match.integers(pad->input(1));
  if (const auto given = padding.integers("pads")) widths.emplace(given->begin(), given->end());
  const std::optional<double> value =
      pad->input(2) != kAbsent ? match.number(pad->inputs[2]) : padding.real("value", 0);
  if (!widths || widths->size() < 6 || widths->size() % 2 != 0 || value != 0.0 ||
      padding.text("mode", "constant") != "constant" || own.text("auto_pad", "NOTSET") != "NOTSET")
    return;
  const size_t rank = widths->size() / 2;
  Axes pads = own.integers("pads").value_or(Axes::filled(2 * (rank - 2), 0));
  for (size_t k = 0, next = 0; k < widths->size(); ++k) {
    const int64_t width = (*widths)[k];
    if (width < 0 || width > (k % rank < 2 ? 0 : INT32_MAX) || pads.size() != 2 * (rank - 2))
      return;
    if (k % rank < 2) continue;
    if (pads[next] < 0 || pads[next] > INT32_MAX) return;
    pads[next++] += width;
  }
  const PrimitivePtr padded = clone_of(*conv.primitive);
  padded->AddAttr("pads", MakeValue(pads));
  conv.primitive = padded;
  conv.inputs[0] = pad->inputs[0];
}

/// Its inputs are those of the batch norm, with the weights first and the convolution's bias last.
Symbol scaled_filters(NodeContext& at) {
  const Symbol scale = at[1] / apply(Op::kSqrt, at[4] + at.real("epsilon", 1e-5F));
  at.set(1, ((at[5] ? at[5] - at[3] : -at[3]) * scale) + at[2]);
  return at[0] * along(scale, 0, at[0]);
}

/// With a scale that is not finite, the products' sum could be NaN where the scaled sum is not.
bool can_fold(const Network& network, const ModelNode& conv, const ModelNode& norm) {
  const auto is_plain = [&network](ValueId value) {
    return network.is_constant(value) && !network.constants[value].view;
  };
  if (!is_plain(conv.inputs[1]) ||
      (conv.input(2) != kAbsent && !network.is_constant(conv.inputs[2])))
    return false;
  const ITensorInfo& weights = network.constants[conv.inputs[1]].tensor->info();
  if ((weights.data_type() != DataType::F32 && weights.data_type() != DataType::F64) ||
      weights.num_dimensions() == 0)
    return false;
  std::vector<double> parameters[5];
  for (size_t k = 1; k < 5; ++k) {
    if (!is_plain(norm.inputs[k])) return false;
    const graph::ConstantTensor& constant = *network.constants[norm.inputs[k]].tensor;
    if (TensorDesc(constant.info()) != TensorDesc({weights.tensor_shape()[0]}, weights.data_type()))
      return false;
    parameters[k] = elements_as<double>(constant);
  }
  const double epsilon = Attributes(*norm.primitive).real("epsilon", 1e-5F);
  constexpr double kLargestScale = 1e9;
  return std::equal(parameters[1].begin(), parameters[1].end(), parameters[4].begin(),
                    [epsilon](double scale, double variance) {
                      return std::abs(scale / std::sqrt(variance + epsilon)) < kLargestScale;
                    });
}

}  // namespace

void rewrite_convolution(Matcher& match, ModelNode& node, std::vector<ModelNode>& before) {
  if (node.type() == "Conv") return absorb_padding(match, node);
  if (node.type() != "BatchNormalization") return;
  const ModelNode* conv = match.sole_maker_of(node.inputs[0], "Conv");
  if (conv == nullptr || !can_fold(match.network, *conv, node)) return;
  ModelNode& filters = before.emplace_back(node);
  filters.lower = scaled_filters;
  filters.inputs[0] = conv->inputs[1];
  filters.inputs.push_back(conv->input(2));
  filters.outputs = {match.network.add_value(), match.network.add_value()};

  const std::vector<ValueId> outputs = node.outputs;
  node = *conv;
  node.inputs = {conv->inputs[0], filters.outputs[0], filters.outputs[1]};
  node.outputs = outputs;
}

}  // namespace lanewise::onnx
