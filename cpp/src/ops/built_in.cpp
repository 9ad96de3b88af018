#include "ops/built_in.h"

#include <algorithm>

#include "core/errors.h"
#include "core/status_of.h"
#include "registry/call.h"
#include "registry/operator.h"

namespace lanewise {
namespace {

constexpr std::vector<BuiltIn> (*kFamilies[])() = {
    add_mul_add_ops,   conversion_ops, elementwise_ops, layout_ops,
    normalization_ops, reduction_ops,  select_ops,      take_ops,
};

std::vector<size_t> inputs_that_are(BuiltIn::Role role, const BuiltIn& op) {
  std::vector<size_t> indexes;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if ((op.inputs[i].roles & role) != 0) indexes.push_back(i);
  }
  return indexes;
}

Status check_input_count(const BuiltIn& op, size_t count) {
  const auto is_optional = [](auto input) { return (input.roles & BuiltIn::kOptional) != 0; };
  if (count == op.inputs.size() || (count < op.inputs.size() && is_optional(op.inputs[count]))) {
    return {};
  }
  std::string names;
  for (const BuiltIn::Input& input : op.inputs) {
    names += (names.empty() ? "" : ", ") + text_of(is_optional(input) ? "optionally " : "");
    names += input.name;
  }
  return invalid_type(op.name, "expected the inputs ", names, ", got ", count, " input(s)");
}

Status check_attribute_names(const BuiltIn& op, const AttrMap& attrs) {
  for (const auto& attr : attrs) {
    if (std::count(op.attributes.begin(), op.attributes.end(), attr.first) != 0) continue;
    std::string names;
    for (const char* name : op.attributes) names += (names.empty() ? "" : ", ") + text_of(name);
    return invalid_type(op.name, "expected ", names.empty() ? "no attributes" : "attributes among ",
                        names, ", got ", attr.first);
  }
  return {};
}

Status apply_rule(const BuiltIn& op, Primitive& node, const std::vector<TensorDesc>& inputs,
                  std::vector<TensorDesc>& outputs) {
  LANEWISE_RETURN_ON_ERROR(check_input_count(op, inputs.size()));
  LANEWISE_RETURN_ON_ERROR(check_attribute_names(op, node.attrs()));
  Inference inference(node, inputs, outputs);
  return op.infer(inference);
}

/// The adapter: any built-in's ICPPKernels as a Kernel.
class BuiltInKernel final : public Kernel {
 public:
  explicit BuiltInKernel(std::shared_ptr<const BuiltIn> op) : op_(std::move(op)) {}

  bool accepts_any_layout() const override { return true; }

  Status ReSize() override {
    sequence_.reset();
    return status_of([&] {
      // A host may have set any tensors, so the rule judges them again.
      Primitive node(*primitive());
      const std::vector<TensorDesc> given = constants_from(op_->name, inputs());
      std::vector<TensorDesc> expected;
      check_descs(op_->name, "input", given).throw_if_error();
      apply_rule(*op_, node, given, expected).throw_if_error();
      check_outputs(op_->name, outputs(), expected).throw_if_error();
      auto sequence = std::make_unique<KernelSequence>(inputs(), outputs());
      op_->configure(*sequence, Attributes(node));
      sequence->allocate_workspaces();
      sequence_ = std::move(sequence);
    });
  }

  Status Execute() override {
    if (!sequence_ || !sequence_->rebind(inputs(), outputs())) {
      return runtime_error(op_->name, "expected a ReSize for tensors of these shapes and strides");
    }
    return status_of([&] { sequence_->run(scheduler()); });
  }

 private:
  std::shared_ptr<const BuiltIn> op_;
  std::unique_ptr<KernelSequence> sequence_;
};

Operator operator_from(const std::shared_ptr<const BuiltIn>& built_in) {
  Operator op;
  op.provider = kBuiltInProvider;
  op.name = built_in->name;
  op.origin = Operator::Origin::kBuiltIn;
  op.infer = [built_in](auto& inputs, auto& outputs, const PrimitivePtr& node, const Kernel*) {
    return apply_rule(*built_in, *node, inputs, outputs);
  };
  op.make_kernel = [built_in] { return std::make_unique<BuiltInKernel>(built_in); };
  op.const_input_indexes = inputs_that_are(BuiltIn::kConstant, *built_in);
  op.promoted_input_indexes = inputs_that_are(BuiltIn::kPromoted, *built_in);
  return op;
}

}  // namespace

Primitive built_in_primitive(const char* name, std::initializer_list<Attribute> attributes) {
  Primitive primitive(name, attributes);
  primitive.set_provider(kBuiltInProvider);
  return primitive;
}

std::vector<Operator> built_in_operators() {
  std::vector<Operator> operators;
  for (const auto family : kFamilies) {
    for (BuiltIn& op : family()) {
      operators.push_back(operator_from(std::make_shared<const BuiltIn>(std::move(op))));
    }
  }
  return operators;
}

}  // namespace lanewise
