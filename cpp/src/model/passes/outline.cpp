#include "model/passes/outline.h"

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "model/ir/sort_nodes.h"
#include "model/passes/node_fingerprint.h"
#include "registry/fingerprint.h"

namespace lanewise::model {
namespace {

class Outliner {
 public:
  explicit Outliner(Network& network) : network_(network) {}

  /// `reads` counts the readers of each value, anywhere.
  ModelNode call_for(std::vector<ModelNode> nodes, std::unordered_map<ValueId, size_t>& reads) {
    ModelNode call{std::make_shared<Primitive>("Call"), nullptr, {}, {}, ModelNode::Kind::kCall};
    // The function's values are numbered from `first` on, so that equal ones look equal.
    const auto first = static_cast<ValueId>(network_.value_count());
    std::map<ValueId, ValueId> own;
    const auto add_own = [&](ValueId value) {
      return own.emplace(value, first + own.size()).first->second;
    };
    Body function;
    std::vector<ValueId> made;
    for (ModelNode& node : nodes) {
      for (ValueId& input : node.inputs) {
        if (input == kAbsent || network_.is_constant(input)) continue;
        if (own.count(input) == 0)
          function.inputs.push_back(add_own(call.inputs.emplace_back(input)));
        --reads[input];
        input = own[input];
      }
      for (ValueId& output : node.outputs)
        output = output != kAbsent ? add_own(made.emplace_back(output)) : kAbsent;
    }
    for (const ValueId value : made) {
      if (reads[value] > 0) function.outputs.push_back(own[call.outputs.emplace_back(value)]);
    }
    function.nodes = std::move(nodes);

    const auto [known, is_new] =
        functions_.try_emplace(identity_of(function, first), network_.functions.size());
    call.callee = known->second;
    if (is_new) {
      network_.constants.resize(first + own.size());
      network_.functions.push_back(std::move(function));
    }
    return call;
  }

 private:
  static std::string identity_of(const Body& function, ValueId first) {
    Fingerprint key(SIZE_MAX);
    const auto add_values = [&key, first](const std::vector<ValueId>& values) {
      key.add_number(values.size());
      for (const ValueId value : values)
        key.add_number(value == kAbsent ? 0
                       : value < first  ? 1 + uint64_t{value}
                                        : ~uint64_t{value - first});
    };
    add_values(function.inputs);
    add_values(function.outputs);
    for (const ModelNode& node : function.nodes) {
      add_operator(key, node);
      add_values(node.inputs);
      add_values(node.outputs);
    }
    return key.bytes();
  }

  Network& network_;
  std::unordered_map<std::string, size_t> functions_;
};

}  // namespace

void outline(Network& network, Body& body, const std::vector<uint8_t>& groups) {
  std::unordered_map<ValueId, size_t> reads;
  for (const ValueId output : body.outputs) ++reads[output];
  for (const ModelNode& node : body.nodes)
    for_each_read(node, [&reads](ValueId value) { ++reads[value]; });
  Outliner outliner(network);
  const std::vector<uint8_t> sorted = sort_nodes(body, groups);
  std::vector<ModelNode> nodes = std::exchange(body.nodes, {});
  std::vector<ModelNode> stretch;
  for (size_t index = 0; index < nodes.size(); ++index) {
    (sorted[index] == 0 ? body.nodes : stretch).push_back(std::move(nodes[index]));
    if (!stretch.empty() && (index + 1 == nodes.size() || sorted[index + 1] != sorted[index]))
      body.nodes.push_back(outliner.call_for(std::exchange(stretch, {}), reads));
  }
}

}  // namespace lanewise::model
