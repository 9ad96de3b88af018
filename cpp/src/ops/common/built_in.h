#pragma once

// How a built-in operator is written: a rule that describes its outputs, a function that configures
// its kernel, and optionally how it takes part in fusion. The file ops/FAMILY_ops.cpp defines
// `std::vector<BuiltIn> FAMILY_ops()`, and the build registers what that returns.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/rules/shape_rules.h"
#include "kernels/common/cpu_kernel.h"
#include "kernels/copy/cpu_copy_kernel.h"
#include "ops/common/attributes.h"
#include "registry/desc_checks.h"
#include "registry/operator.h"

namespace lanewise {

struct FusedProgram;

namespace graph {
struct Operation;
}  // namespace graph

/// What a built-in's rule reads and writes. The number of inputs and the names of the attributes
/// have been checked. Leave unknown what is unknown, and refuse only what is certainly wrong.
class Inference : public Attributes {
 public:
  Inference(Primitive& node, const std::vector<TensorDesc>& inputs,
            std::vector<TensorDesc>& outputs)
      : Attributes(node), node_(node), inputs_(inputs), outputs_(outputs) {}

  size_t input_count() const { return inputs_.size(); }
  const TensorDesc& input(size_t index) const { return inputs_[index]; }
  /// UNKNOWN for an optional input that is absent.
  DataType type(size_t index) const {
    return index < inputs_.size() ? inputs_[index].data_type : DataType::UNKNOWN;
  }
  /// As the rules in core/rules/shape_rules.h take it. Null too for an input that is absent.
  ShapeIn shape(size_t index) const {
    if (index >= inputs_.size()) return nullptr;
    const ShapeOut& known = inputs_[index].shape;
    return known ? &*known : nullptr;
  }
  /// For a kernel's `validate` to judge the input's type, so that both apply one rule.
  TensorInfo stand_in(size_t index) const { return stand_in_for(inputs_[index]); }

  /// Sets an attribute for the kernel to read. The rule must accept what it sets.
  template <class T>
  void resolve(const char* name, const T& value) {
    node_.AddAttr(name, MakeValue(value));
  }
  void add_output(TensorDesc output) { outputs_.push_back(std::move(output)); }
  void add_output(DataType type, const ShapeOut& shape) { outputs_.emplace_back(shape, type); }

 private:
  Primitive& node_;
  const std::vector<TensorDesc>& inputs_;
  std::vector<TensorDesc>& outputs_;
};

/// What a built-in's kernel is configured for: the resolved attributes, and tensors that its rule
/// has accepted.
struct Configuration : Attributes {
  Configuration(const Primitive& node, std::vector<TensorInfo>& infos, size_t outputs)
      : Attributes(node), operands(infos), output_count(outputs) {}

  /// Null for an optional one that is absent.
  const ITensorInfo* input(size_t index) const {
    return output_count + index < operands.size() ? &operands[output_count + index] : nullptr;
  }
  ITensorInfo* output(size_t index) const {
    return index < output_count ? &operands[index] : nullptr;
  }

  /// The outputs, and then the inputs: the order in which a kernel declares them.
  std::vector<TensorInfo>& operands;
  size_t output_count;
  /// Only for an operator that takes one.
  const FusedProgram* epilogue = nullptr;
};

struct BuiltIn {
  enum Role : unsigned {
    kOptional = 1,  ///< May be left out, with all that follow it.
    kConstant = 2,  ///< The rule sees its value, where that is known.
    kPromoted = 4,  ///< Promoted with the others that are, so a Python scalar is weak.
    kRepeated = 8,  ///< The last input, of which there may be more.
  };
  enum Trait : unsigned {
    kTakesEpilogue = 1,  ///< Its kernel can hand its one result to a FusedProgram.
    kKeepsLayout = 2,    ///< In a plan, its results follow the memory order of its first input.
    kChannelsLast = 4,   ///< In a plan, axis 1 of its result is innermost.
    kTakesDense = 8,     ///< Only plans run it, and they give it dense operands in C order.
  };
  struct Input {
    const char* name;
    unsigned roles = 0;
  };

  std::string name;
  std::vector<Input> inputs;
  /// Any other attribute is refused.
  std::vector<const char*> attributes;
  std::function<Status(Inference&)> infer;
  std::function<std::unique_ptr<CpuKernel>(const Configuration&)> configure = nullptr;
  /// How it takes part in fusion. Without this or `pieces`, a plan runs its
  /// kernel on whole tensors, between the fused passes.
  std::function<graph::Operation(const Attributes&, const std::vector<TensorDesc>& inputs,
                                 const TensorDesc& result)>
      fuse = nullptr;
  /// For an operator that only moves elements. A graph makes views and updates of them, and without
  /// `configure` they are what its kernel copies.
  std::vector<CopyPiece> (*pieces)(const Configuration&) = nullptr;
  unsigned traits = 0;
};

inline BuiltIn with_traits(unsigned traits, BuiltIn op) {
  op.traits = traits;
  return op;
}

Operator operator_from(BuiltIn built_in);

/// A primitive that no other provider's can shadow.
Primitive built_in_primitive(const char* name, std::initializer_list<Attribute> attributes = {});

}  // namespace lanewise
