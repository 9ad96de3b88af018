#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "model/lower/algebra.h"
#include "ops/common/attributes.h"

namespace lanewise::model {

/// Thrown by a lowering that needs the elements of a value which is yet to be computed. The nodes
/// before it are then run, and it is lowered again.
struct NeedsElements : std::exception {
  explicit NeedsElements(ValueId needed) : value(needed) {}

  ValueId value;
};

/// What a node's lowering reads and writes. Every function throws Error for a bad node.
class NodeContext : public Attributes {
 public:
  /// Gives a symbol for each of the node's outputs that is not absent. `value_of` gives those of
  /// its inputs.
  static Symbols lower(Emitter& emitter, const ModelNode& node,
                       const std::function<Symbol(ValueId)>& value_of);

  /// Null for one that is absent.
  Symbol operator[](size_t input) const { return input < inputs.size() ? inputs[input] : Symbol(); }
  bool wants(size_t output) const {
    return output < node.outputs.size() && node.outputs[output] != kAbsent;
  }
  /// For the outputs after the first.
  void set(size_t output, Symbol value) {
    if (wants(output)) outputs_[output] = value;
  }

  // The elements of an input. These may throw NeedsElements.
  std::vector<int64_t> integers_in(size_t input) const;
  std::vector<double> reals_in(size_t input) const;
  int64_t integer_in(size_t input) const;
  double real_in(size_t input) const;

  /// An attribute of any length, or else that input. Nothing if both are absent.
  std::optional<std::vector<int64_t>> list(const char* name, size_t input = SIZE_MAX) const;
  std::vector<int64_t> required_list(const char* name, size_t input = SIZE_MAX) const;
  /// Empty if it is absent.
  std::vector<double> reals(const char* name) const;
  /// An attribute from 1 to 2^31 - 1.
  int64_t positive(const char* name, std::optional<int64_t> fallback = {}) const;
  /// An integer attribute, as a flag.
  bool is_set(const char* name, bool fallback = false) const {
    return integer(name, fallback) != 0;
  }

  Emitter& emit;
  const ModelNode& node;
  Symbols inputs;

 private:
  NodeContext(Emitter& emitter, const ModelNode& lowered,
              const std::function<Symbol(ValueId)>& value_of)
      : Attributes(*lowered.primitive),
        emit(emitter),
        node(lowered),
        value_of_(value_of),
        outputs_(lowered.outputs.size()) {}

  ConstantPtr elements_of(size_t input) const;

  /// Gives the inputs as they were before any was widened.
  const std::function<Symbol(ValueId)>& value_of_;
  Symbols outputs_;
};

/// The lowering of a node that is its primitive.
Symbol lower_primitive(NodeContext& at);

/// The same failure, with the node that it is about.
Error error_in(const ModelNode& node, const Error& error);

}  // namespace lanewise::model
