#pragma once

#include <optional>
#include <string>
#include <vector>

#include "choices.h"
#include "core/rules/elementwise_ops.h"
#include "support/numbers.h"

namespace lanewise::fuzz {

/// A built-in primitive and its inputs, which need not suit it.
struct Call {
  struct Input {
    Input(const ITensorInfo& layout, test::Numbers numbers = {})  // NOLINT(*-explicit-*)
        : info(layout), values(std::move(numbers)) {}

    TensorInfo info;
    test::Numbers values;  ///< Repeated to fill it; random ones if there are none.
  };

  /// Null for an attribute that is absent or none.
  const Value* find(const char* name) const;
  /// For attributes that the library has accepted.
  bool flag(const char* name) const;
  double real(const char* name, double fallback) const;
  std::optional<std::vector<int64_t>> integers(const char* name) const;
  ActivationLayerInfo activation() const;

  std::vector<TensorDesc> descs() const;
  void trace() const;

  Primitive primitive{""};
  std::vector<Input> inputs;
};

/// Every built-in, so that one without a draw or a reference is a finding.
const std::vector<std::string>& built_in_names();
std::optional<Op> elementwise_op_named(const std::string& name);

/// Attributes have the right kinds. Throws Error if there can be no such tensors.
Call draw_call(Choices& choices, const std::string& name);
/// Nothing for an operator of another family.
std::optional<Call> draw_product(Choices& choices, const std::string& name);
/// Adds, drops or replaces an input or an attribute.
void spoil(Choices& choices, Call& call);

}  // namespace lanewise::fuzz
