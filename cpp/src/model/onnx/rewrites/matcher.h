#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {

/// Looks at the nodes that come before one which may be rewritten.
class Matcher {
 public:
  explicit Matcher(Network& rewritten);

  /// Null unless an ONNX node of this type, or of any, makes it.
  const ModelNode* maker_of(ValueId value, std::string_view type = {}) const;
  /// The same, if nothing but one input reads it.
  const ModelNode* sole_maker_of(ValueId value, std::string_view type = {}) const;
  /// Of a float constant with one element.
  std::optional<double> number(ValueId value);
  /// The same for a constant of any type, as an exponent may be.
  std::optional<double> exponent(ValueId value);

  /// Whether it is `exact`, as nearly as exporters write that.
  bool is_near(double value, double exact) const;
  /// Nothing unless it is a small constant.
  std::optional<std::vector<int64_t>> integers(ValueId value) const;

  struct Reduced {
    ValueId of;
    std::vector<int64_t> axes;
  };
  /// If a reduction of this type makes it, along known axes that it keeps.
  std::optional<Reduced> reduction(ValueId value, std::string_view type) const;

  /// Forgets the numbers that were seen for the last match.
  void start_match();
  /// Makes `node` one of another type, with the same output. Its attribute `rank` is the highest of
  /// the numbers that it replaces, which broadcasting would have given its result.
  void replace(ModelNode& node, const char* type, Lowering lower, std::vector<ValueId> inputs,
               std::initializer_list<Attribute> attributes = {}) const;
  /// Applies that attribute.
  static Symbol with_rank(const NodeContext& at, Symbol result);

  Network& network;

 private:
  std::vector<const ModelNode*> makers_;
  std::vector<uint32_t> reads_;
  size_t rank_ = 0;
  bool has_doubles_ = false;
};

// Each may replace a node with one that computes it in fewer steps, from earlier values.
void rewrite_gelu(Matcher& match, ModelNode& node);
void rewrite_norm(Matcher& match, ModelNode& node);
void rewrite_softmax(Matcher& match, ModelNode& node);
/// These add to `before` the nodes that must come ahead of it.
void rewrite_quantized(Matcher& match, ModelNode& node, std::vector<ModelNode>& before);
void rewrite_convolution(Matcher& match, ModelNode& node, std::vector<ModelNode>& before);

// What these replace is left for `remove_dead_nodes`, and new work on constants for
// `fold_constants`.

/// It must come before any folding, which would turn quantized weights into floats.
void rewrite_quantized_nodes(Network& network);
/// All the other rewrites.
void rewrite_patterns(Network& network);

}  // namespace lanewise::onnx
