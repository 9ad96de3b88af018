#pragma once

// Reads the notation of OnnxOp.

#include <optional>
#include <string_view>
#include <vector>

#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {

/// Whether a node has the inputs that its operator needs, and no others.
bool has_its_inputs(const OnnxOp& op, const std::vector<ValueId>& inputs);
size_t most_outputs(const OnnxOp& op);

struct AttributeRule {
  bool allows(const Value& value) const;

  bool names_a_type;
  /// Empty for any.
  std::string_view choices;
};

/// Nothing for an attribute that the operator does not take.
std::optional<AttributeRule> rule_for(const OnnxOp& op, std::string_view attribute);

}  // namespace lanewise::onnx
