#include "model/onnx/rewrites/caches.h"

#include <algorithm>

#include "model/onnx/ops/onnx_op.h"
#include "model/passes/outline.h"

namespace lanewise::onnx {
namespace {

enum Group : uint8_t { kSteady, kMask, kAttention };

bool is_attention(const ModelNode& node) {
  return node.opset != 0 && node.type().find("Attention") != std::string::npos;
}

class CacheFinder {
 public:
  explicit CacheFinder(const Network& network)
      : network_(network),
        is_input_(network.value_count()),
        grows_(is_input_),
        is_hidden_(is_input_) {
    for (const ValueId input : network.main.inputs) is_input_[input] = true;
  }

  /// Empty if the body has no cache that attention reads.
  std::vector<uint8_t> groups_in(const Body& body) {
    mark_caches(body);
    std::vector<uint8_t> groups(body.nodes.size(), kSteady);
    bool has_attention = false;
    for (size_t index = 0; index < groups.size(); ++index) {
      const ModelNode& node = body.nodes[index];
      const bool is_hidden = reads(node, is_hidden_) || reads_weights(node) || !can_move(node);
      const bool follows =
          reads(node, grows_) && can_move(node) && (!reads_weights(node) || is_attention(node));
      // These sum over the length.
      const bool ends =
          follows && (is_attention(node) || (node.type() == "MatMul" && grows_[node.inputs[0]] &&
                                             grows_[node.inputs[1]]));
      for (size_t k = 0; k < node.outputs.size(); ++k) {
        if (node.outputs[k] == kAbsent) continue;
        is_hidden_[node.outputs[k]] = is_hidden;
        grows_[node.outputs[k]] = follows && !(ends && k == 0);
      }
      if (follows) groups[index] = is_hidden ? kAttention : kMask;
      has_attention |= ends;
    }
    if (!has_attention) return {};
    add_mask_inputs(body, groups);
    return groups;
  }

 private:
  static bool can_move(const ModelNode& node) { return node.kind == ModelNode::Kind::kPure; }

  static bool reads(const ModelNode& node, const std::vector<bool>& marks) {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&marks](ValueId value) { return value != kAbsent && marks[value]; });
  }

  bool reads_weights(const ModelNode& node) const {
    return std::any_of(node.inputs.begin(), node.inputs.end(), [this](ValueId value) {
      return network_.is_constant(value) &&
             network_.constants[value].tensor->info().num_elements() > kSmallCount;
    });
  }

  /// An input that a node lengthens into an output.
  void mark_caches(const Body& body) {
    std::vector<bool> is_output(network_.value_count());
    for (const ValueId output : body.outputs) is_output[output] = true;
    for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
      const auto gives_output = [&](size_t k) {
        return k < node->outputs.size() && node->outputs[k] != kAbsent &&
               is_output[node->outputs[k]];
      };
      if (node->opset == 0) continue;
      if (node->type() == "Identity" && gives_output(0)) is_output[node->inputs[0]] = true;
      if (node->type() == "Concat" && gives_output(0))
        grows_[node->inputs[0]] = is_input_[node->inputs[0]];
      // Its first three are the new queries, keys and values.
      for (size_t k = 3; is_attention(*node) && gives_output(1) && k < node->inputs.size(); ++k) {
        if (node->inputs[k] != kAbsent && is_input_[node->inputs[k]])
          grows_[node->inputs[k]] = true;
      }
    }
  }

  /// What only the other groups read, and no weight goes into, comes from a mask that grows too.
  void add_mask_inputs(const Body& body, std::vector<uint8_t>& groups) const {
    std::vector<bool> has_steady_reader(network_.value_count());
    for (const ValueId output : body.outputs) has_steady_reader[output] = true;
    for (size_t index = groups.size(); index-- > 0;) {
      const ModelNode& node = body.nodes[index];
      const auto stays = [&](ValueId value) {
        return value != kAbsent && (has_steady_reader[value] || is_hidden_[value]);
      };
      if (groups[index] == kSteady && std::none_of(node.outputs.begin(), node.outputs.end(), stays))
        groups[index] = kMask;
      if (groups[index] == kSteady)
        for_each_read(node, [&](ValueId value) { has_steady_reader[value] = true; });
    }
  }

  const Network& network_;
  std::vector<bool> is_input_;
  /// Whether a value's shape, or its elements if it is a shape, may follow the length.
  std::vector<bool> grows_;
  /// Whether weights have gone into it.
  std::vector<bool> is_hidden_;
};

}  // namespace

void isolate_caches(Network& network) {
  CacheFinder finder(network);
  std::vector<std::pair<Body*, std::vector<uint8_t>>> found;
  for_each_body(network.main,
                [&](Body& body) { found.emplace_back(&body, finder.groups_in(body)); });
  // Inner bodies first, since outlining moves them.
  for (auto each = found.rbegin(); each != found.rend(); ++each) {
    if (!each->second.empty()) outline(network, *each->first, each->second);
  }
}

}  // namespace lanewise::onnx
