#pragma once

// How a built-in operator is written: a rule that describes its outputs, and a function that
// configures its kernels. One adapter turns the pair into a registered operator. To add one, put a
// BuiltIn in a family's list (layout_ops.cpp is the smallest); a new family gets a line below and
// one in built_in.cpp.

#include <functional>
#include <string>
#include <vector>

#include "core/rules/shape_rules.h"
#include "ops/attributes.h"
#include "ops/kernel_sequence.h"
#include "registry/desc_checks.h"

namespace lanewise {

/// What a built-in's rule reads and writes. The number of inputs and the names of the attributes
/// have been checked. Leave unknown what is unknown, and refuse only what is certainly wrong.
class Inference : public Attributes {
 public:
  Inference(Primitive& node, const std::vector<TensorDesc>& inputs,
            std::vector<TensorDesc>& outputs)
      : Attributes(node), node_(node), inputs_(inputs), outputs_(outputs) {}

  size_t input_count() const { return inputs_.size(); }
  const TensorDesc& input(size_t index) const { return inputs_[index]; }
  /// As the rules in core/rules/shape_rules.h take it.
  ShapeIn shape(size_t index) const {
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

 private:
  Primitive& node_;
  const std::vector<TensorDesc>& inputs_;
  std::vector<TensorDesc>& outputs_;
};

struct BuiltIn {
  enum Role : unsigned {
    kOptional = 1,  ///< May be left out, with all that follow it.
    kConstant = 2,  ///< The rule sees its value, where that is known.
    kPromoted = 4,  ///< Promoted with the others that are, so a Python scalar is weak.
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
  /// Gets the resolved attributes, and tensors that `infer` has accepted.
  std::function<void(KernelSequence&, const Attributes&)> configure;
};

/// A primitive that no other provider's can shadow.
Primitive built_in_primitive(const char* name, std::initializer_list<Attribute> attributes = {});

std::vector<BuiltIn> add_mul_add_ops();
std::vector<BuiltIn> conversion_ops();
std::vector<BuiltIn> elementwise_ops();
std::vector<BuiltIn> layout_ops();
std::vector<BuiltIn> normalization_ops();
std::vector<BuiltIn> reduction_ops();
std::vector<BuiltIn> select_ops();
std::vector<BuiltIn> take_ops();

}  // namespace lanewise
