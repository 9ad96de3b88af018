#include "model/onnx/rewrites/caches.h"

#include <algorithm>
#include <unordered_set>

#include "model/onnx/ops/onnx_op.h"
#include "model/passes/outline.h"

namespace lanewise::onnx {
namespace {

enum Group : uint8_t { kSteady, kMask, kAttention };

bool is_attention(const ModelNode& node) {
  return node.opset != 0 && node.type().find("Attention") != std::string::npos;
}

/// What a value depends on.
enum Mark : uint8_t {
  kIsInput = 1,
  kHoldsCache = 2,    ///< It is made of a cache's elements, and has an axis of its length.
  kSeesLength = 4,    ///< It is worked out from the shape of such a value, with no weight.
  kHoldsWeights = 8,  ///< Weights have gone into its elements.
  kIsLate = 16,       ///< Or into a value whose shape it has looked at.
};

class CacheFinder {
 public:
  explicit CacheFinder(const Network& network) : network_(network), marks_(network.value_count()) {
    for (const ValueId input : network.main.inputs) marks_[input] = kIsInput;
    for (ValueId value = 0; value < marks_.size(); ++value) {
      if (network.is_constant(value) &&
          network.constants[value].tensor->info().num_elements() > kSmallCount)
        marks_[value] = kHoldsWeights | kIsLate;
    }
  }

  /// Empty if the body has no cache that attention reads.
  std::vector<uint8_t> groups_in(const Body& body) {
    mark_caches(body);
    std::vector<uint8_t> groups(body.nodes.size(), kSteady);
    bool has_attention = false;
    for (size_t index = 0; index < groups.size(); ++index) {
      const ModelNode& node = body.nodes[index];
      const bool can_move = node.kind == ModelNode::Kind::kPure;
      unsigned marks = can_move ? 0 : kHoldsWeights | kIsLate;
      bool has_weights = false;
      for (const ValueId input : node.inputs) {
        marks |= marks_of(input) & ~kIsInput;
        has_weights |= network_.is_constant(input) && marks_of(input) != 0;
      }
      if (node.type() == "Shape" || node.type() == "Size")
        marks = (marks & kIsLate) | ((marks & (kHoldsCache | kSeesLength)) != 0 ? kSeesLength : 0);
      if ((marks & kHoldsWeights) != 0) marks &= ~kSeesLength;
      if (!can_move || (has_weights && !is_attention(node))) marks &= ~kHoldsCache;
      if ((marks & (kHoldsCache | kSeesLength)) != 0)
        groups[index] = (marks & kIsLate) != 0 ? kAttention : kMask;

      // These sum over the length.
      const bool ends = is_attention(node) ||
                        (node.type() == "MatMul" &&
                         (marks_of(node.input(0)) & marks_of(node.input(1)) & kHoldsCache) != 0);
      has_attention |= ends && groups[index] != kSteady;
      for (size_t k = 0; k < node.outputs.size(); ++k) {
        if (node.outputs[k] != kAbsent)
          marks_[node.outputs[k]] = ends && k == 0 ? kHoldsWeights | kIsLate : marks;
      }
    }
    if (!has_attention) return {};
    add_mask_inputs(body, groups);
    return groups;
  }

 private:
  unsigned marks_of(ValueId value) const { return value != kAbsent ? marks_[value] : 0; }

  /// An input that a node lengthens into an output.
  void mark_caches(const Body& body) {
    std::unordered_set<ValueId> outputs(body.outputs.begin(), body.outputs.end());
    const auto mark = [this](ValueId value) {
      if ((marks_of(value) & kIsInput) != 0) marks_[value] |= kHoldsCache;
    };
    for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
      const auto gives_output = [&](size_t k) {
        return k < node->outputs.size() && outputs.count(node->outputs[k]) != 0;
      };
      if (node->type() == "Identity" && gives_output(0)) outputs.insert(node->input(0));
      if (node->type() == "Concat" && gives_output(0)) mark(node->input(0));
      // Its first three are the new queries, keys and values.
      for (size_t k = 3; is_attention(*node) && gives_output(1) && k < node->inputs.size(); ++k)
        mark(node->inputs[k]);
    }
  }

  /// What only the other groups read, and no weight goes into, comes from a mask that grows too.
  void add_mask_inputs(const Body& body, std::vector<uint8_t>& groups) const {
    std::unordered_set<ValueId> steady(body.outputs.begin(), body.outputs.end());
    const auto stays = [&](ValueId value) {
      return steady.count(value) != 0 || (marks_of(value) & kIsLate) != 0;
    };
    for (size_t index = groups.size(); index-- > 0;) {
      const ModelNode& node = body.nodes[index];
      if (groups[index] == kSteady && std::none_of(node.outputs.begin(), node.outputs.end(), stays))
        groups[index] = kMask;
      if (groups[index] == kSteady)
        for_each_read(node, [&steady](ValueId value) { steady.insert(value); });
    }
  }

  const Network& network_;
  std::vector<uint8_t> marks_;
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
