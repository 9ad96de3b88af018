#include "ops/common/built_in.h"

#include <algorithm>

#include "core/errors.h"
#include "core/list_text.h"
#include "core/status_of.h"
#include "kernels/common/checks.h"
#include "registry/call.h"
#include "runtime/memory/workspace.h"

namespace lanewise {
namespace {

std::vector<size_t> inputs_that_are(BuiltIn::Role role, const BuiltIn& op) {
  std::vector<size_t> indexes;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if ((op.inputs[i].roles & role) != 0) indexes.push_back(i);
  }
  return indexes;
}

Status check_input_count(const BuiltIn& op, size_t count) {
  const auto is_optional = [](auto input) { return (input.roles & BuiltIn::kOptional) != 0; };
  const bool takes_more = !op.inputs.empty() && (op.inputs.back().roles & BuiltIn::kRepeated) != 0;
  if (count < op.inputs.size() ? is_optional(op.inputs[count])
                               : count == op.inputs.size() || takes_more)
    return {};
  const std::string names = list_text(op.inputs, [&](const BuiltIn::Input& input) {
    return text_of(is_optional(input) ? "optionally " : "") + input.name;
  });
  return invalid_type(op.name, "expected the inputs ", names, takes_more ? ", ..." : "", ", got ",
                      count, " input(s)");
}

Status check_attribute_names(const BuiltIn& op, const AttrMap& attrs) {
  for (const auto& attr : attrs) {
    if (std::count(op.attributes.begin(), op.attributes.end(), attr.first) != 0) continue;
    const std::string names = list_text(op.attributes);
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

/// The adapter: any built-in's CpuKernel as a Kernel.
class BuiltInKernel final : public Kernel {
 public:
  explicit BuiltInKernel(std::shared_ptr<const BuiltIn> op) : op_(std::move(op)) {}

  bool accepts_any_layout() const override { return true; }

  Status ReSize() override {
    kernel_.reset();
    return status_of([&] {
      // A host may have set any tensors, so the rule judges them again.
      Primitive node(*primitive());
      const std::vector<TensorDesc> given = constants_from(op_->name, inputs());
      std::vector<TensorDesc> expected;
      check_descs(op_->name, "input", given).throw_if_error();
      apply_rule(*op_, node, given, expected).throw_if_error();
      check_outputs(op_->name, outputs(), expected).throw_if_error();
      layouts_.clear();
      layouts_.reserve(tensor_count());
      for (size_t k = 0; k < tensor_count(); ++k) layouts_.emplace_back(*tensor(k)->info());
      std::unique_ptr<CpuKernel> kernel = op_->configure({node, layouts_, outputs().size()});
      pack_ = {};
      workspace_ = add_workspace(*kernel, pack_);
      kernel_ = std::move(kernel);
      is_prepared_ = false;
    });
  }

  Status Execute() override {
    if (!is_sized()) {
      return runtime_error(op_->name, "expected a ReSize for tensors of these shapes and strides");
    }
    return status_of([&] {
      fill_pack();
      if (!is_prepared_) kernel_->prepare(pack_);
      is_prepared_ = true;
      scheduler().schedule_op(kernel_.get(), {}, kernel_->window(), pack_);
    });
  }

 private:
  size_t tensor_count() const { return outputs().size() + inputs().size(); }
  const ITensor* tensor(size_t k) const {
    return k < outputs().size() ? outputs()[k] : inputs()[k - outputs().size()];
  }

  bool is_sized() const {
    if (!kernel_ || tensor_count() != layouts_.size()) return false;
    for (size_t k = 0; k < layouts_.size(); ++k) {
      if (tensor(k) == nullptr || !have_same_layout(*tensor(k)->info(), layouts_[k])) return false;
    }
    return true;
  }

  void fill_pack() {
    for (size_t k = 0; k < kernel_->operands().size(); ++k) {
      const int slot = kernel_->operands()[k].slot;
      // Persistent scratch memory may hold what was made of another constant.
      if (layouts_[k].are_values_constant() && pack_.get_const_tensor(slot) != tensor(k))
        is_prepared_ = false;
      k < outputs().size() ? pack_.add_tensor(slot, outputs()[k])
                           : pack_.add_tensor(slot, tensor(k));
    }
  }

  std::shared_ptr<const BuiltIn> op_;
  std::unique_ptr<CpuKernel> kernel_;
  std::vector<TensorInfo> layouts_;
  ITensorPack pack_;
  std::vector<Tensor> workspace_;
  bool is_prepared_ = false;
};

}  // namespace

Operator operator_from(BuiltIn built_in) {
  if (!built_in.configure) {
    built_in.configure = [pieces = built_in.pieces,
                          name = built_in.name](const Configuration& call) {
      return configured<CpuCopyKernel>(name, call.operands, call.output_count, pieces(call),
                                       call.output(0)->total_size());
    };
  }
  const auto shared = std::make_shared<const BuiltIn>(std::move(built_in));
  Operator op;
  op.provider = kBuiltInProvider;
  op.name = shared->name;
  op.origin = Operator::Origin::kBuiltIn;
  op.built_in = shared;
  op.infer = [shared](auto& inputs, auto& outputs, const PrimitivePtr& node, const Kernel*) {
    return apply_rule(*shared, *node, inputs, outputs);
  };
  op.make_kernel = [shared] { return std::make_unique<BuiltInKernel>(shared); };
  op.const_input_indexes = inputs_that_are(BuiltIn::kConstant, *shared);
  op.promoted_input_indexes = inputs_that_are(BuiltIn::kPromoted, *shared);
  return op;
}

Primitive built_in_primitive(const char* name, std::initializer_list<Attribute> attributes) {
  Primitive primitive(name, attributes);
  primitive.set_provider(kBuiltInProvider);
  return primitive;
}

}  // namespace lanewise
