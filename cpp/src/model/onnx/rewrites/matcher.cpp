#include "model/onnx/rewrites/matcher.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/rules/promotion.h"
#include "model/ir/sort_nodes.h"

namespace lanewise::onnx {
namespace {

template <class Rewrite>
void rewrite_nodes(Network& network, Rewrite rewrite) {
  Matcher match(network);
  std::vector<std::pair<Body*, std::vector<ModelNode>>> added;
  for_each_body(network.main, [&](Body& body) {
    std::vector<ModelNode>& before = added.emplace_back(&body, std::vector<ModelNode>()).second;
    for (ModelNode& node : body.nodes) {
      if (node.opset == 0 || node.outputs[0] == kAbsent) continue;
      try {
        rewrite(match, node, before);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): lowering reports a bad attribute.
      }
    }
  });
  // Inner bodies first, since sorting moves them.
  for (auto each = added.rbegin(); each != added.rend(); ++each) {
    auto& [body, nodes] = *each;
    if (nodes.empty()) continue;
    body->nodes.insert(body->nodes.begin(), nodes.begin(), nodes.end());
    sort_nodes(*body);
  }
}

}  // namespace

Matcher::Matcher(Network& rewritten)
    : network(rewritten), makers_(network.value_count()), reads_(count_reads(network)) {
  for_each_body(network.main, [this](const Body& body) {
    for (const ModelNode& node : body.nodes) {
      if (node.opset != 0 && node.outputs[0] != kAbsent) makers_[node.outputs[0]] = &node;
    }
  });
}

const ModelNode* Matcher::maker_of(ValueId value, std::string_view type) const {
  const ModelNode* node = value < makers_.size() ? makers_[value] : nullptr;
  return node != nullptr && (type.empty() || node->type() == type) ? node : nullptr;
}

const ModelNode* Matcher::sole_maker_of(ValueId value, std::string_view type) const {
  return value < reads_.size() && reads_[value] == 1 ? maker_of(value, type) : nullptr;
}

std::optional<double> Matcher::number(ValueId value) {
  const bool is_float = network.is_constant(value) &&
                        is_data_type_float(network.constants[value].tensor->info().data_type());
  return is_float ? exponent(value) : std::nullopt;
}

std::optional<double> Matcher::exponent(ValueId value) {
  if (!network.is_constant(value) || network.constants[value].view) return std::nullopt;
  const graph::ConstantTensor& constant = *network.constants[value].tensor;
  const ITensorInfo& info = constant.info();
  if (info.num_elements() != 1) return std::nullopt;
  rank_ = std::max(rank_, info.num_dimensions());
  has_doubles_ |= info.data_type() == DataType::F64;
  return elements_as<double>(constant)[0];
}

bool Matcher::is_near(double value, double exact) const {
  return std::abs(value - exact) <= (has_doubles_ ? 1e-14 : 4e-6) * std::abs(exact);
}

std::optional<std::vector<int64_t>> Matcher::integers(ValueId value) const {
  if (!network.is_constant(value) || network.constants[value].view) return std::nullopt;
  const graph::ConstantTensor& constant = *network.constants[value].tensor;
  if (constant.info().num_elements() > kSmallCount || !is_integer(constant.info().data_type()))
    return std::nullopt;
  return elements_as<int64_t>(constant);
}

std::optional<Matcher::Reduced> Matcher::reduction(ValueId value, std::string_view type) const {
  const ModelNode* node = maker_of(value, type);
  if (node == nullptr) return std::nullopt;
  const Attributes attributes(*node->primitive);
  auto axes = integers(node->input(1));
  if (const auto given = attributes.integers("axes")) axes.emplace(given->begin(), given->end());
  if (!axes || axes->empty() || attributes.integer("keepdims", 1) == 0) return std::nullopt;
  return Reduced{node->inputs[0], *axes};
}

void Matcher::start_match() {
  rank_ = 0;
  has_doubles_ = false;
}

void Matcher::replace(ModelNode& node, const char* type, Lowering lower,
                      std::vector<ValueId> inputs,
                      std::initializer_list<Attribute> attributes) const {
  const auto primitive = std::make_shared<Primitive>(type, attributes);
  primitive->AddAttr("rank", MakeValue(rank_));
  primitive->set_instance_name(node.primitive->instance_name());
  node.primitive = primitive;
  node.lower = lower;
  node.inputs = std::move(inputs);
  node.widens = false;
}

Symbol Matcher::with_rank(const NodeContext& at, Symbol result) {
  return expand(result, TensorShape::filled(at.integer("rank"), 1));
}

void rewrite_quantized_nodes(Network& network) { rewrite_nodes(network, rewrite_quantized); }

void rewrite_patterns(Network& network) {
  rewrite_nodes(network, [](Matcher& match, ModelNode& node, std::vector<ModelNode>& before) {
    rewrite_gelu(match, node);
    rewrite_norm(match, node);
    rewrite_softmax(match, node);
    rewrite_convolution(match, node, before);
  });
}

}  // namespace lanewise::onnx
