#include "model/passes/prune.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <unordered_map>

#include "model/ir/constants.h"
#include "model/passes/node_fingerprint.h"
#include "registry/fingerprint.h"

namespace lanewise::model {
namespace {

/// For each value, the one that stands for it.
using Replacements = std::vector<ValueId>;

void merge_small_constants(const Network& network, Replacements& same) {
  std::unordered_map<std::string, ValueId> seen;
  for (ValueId value = 0; value < network.value_count(); ++value) {
    const Weight& weight = network.constants[value];
    if (!weight || weight.view || weight.tensor->info().num_elements() > kSmallCount) continue;
    Fingerprint key(SIZE_MAX);
    key.add(TensorDesc::constant(*weight.tensor->values()));
    same[value] = seen.try_emplace(key.bytes(), value).first->second;
  }
}

/// Empty for a node that must stay apart.
std::string node_identity(const ModelNode& node) {
  Fingerprint key(Fingerprint::kEnoughToHash);
  add_operator(key, node);
  key.add_number(node.inputs.size());
  for (const ValueId input : node.inputs) key.add_number(input);
  for (const ValueId output : node.outputs) key.add_number(output == kAbsent ? 1 : 0);
  return node.kind == ModelNode::Kind::kPure && key.is_complete() ? key.bytes() : std::string();
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds how deeply bodies nest.
void remove_dead_in(Body& body, std::vector<bool>& is_live) {
  for (const ValueId output : body.outputs) is_live[output] = true;
  const auto is_dead = [&is_live](const ModelNode& node) {
    return std::none_of(node.outputs.begin(), node.outputs.end(),
                        [&is_live](ValueId value) { return value != kAbsent && is_live[value]; });
  };
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
    if (is_dead(*node)) continue;
    for (Body& inner : node->bodies) remove_dead_in(inner, is_live);
    for (const ValueId input : node->inputs) {
      if (input != kAbsent) is_live[input] = true;
    }
  }
  body.nodes.erase(std::remove_if(body.nodes.begin(), body.nodes.end(), is_dead), body.nodes.end());
}

}  // namespace

void merge_equal_nodes(Network& network) {
  Replacements same(network.value_count());
  std::iota(same.begin(), same.end(), 0);
  merge_small_constants(network, same);
  for_each_body(network.main, [&same](Body& body) {
    std::unordered_map<std::string, const ModelNode*> seen;
    for (ModelNode& node : body.nodes) {
      for (ValueId& input : node.inputs) input = input != kAbsent ? same[input] : kAbsent;
      std::string identity = node_identity(node);
      if (identity.empty()) continue;
      const ModelNode& first = *seen.try_emplace(std::move(identity), &node).first->second;
      for (size_t index = 0; index < node.outputs.size(); ++index) {
        if (node.outputs[index] != kAbsent) same[node.outputs[index]] = first.outputs[index];
      }
    }
    for (ValueId& output : body.outputs) output = same[output];
  });
}

void remove_dead_nodes(Network& network) {
  std::vector<bool> is_live(network.value_count());
  remove_dead_in(network.main, is_live);
  for (ValueId value = 0; value < is_live.size(); ++value) {
    if (!is_live[value]) network.constants[value] = {};
  }
}

}  // namespace lanewise::model
