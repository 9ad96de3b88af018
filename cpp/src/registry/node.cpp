#include "registry/node.h"

#include <algorithm>

#include "core/errors.h"
#include "core/list_text.h"
#include "registry/desc_checks.h"
#include "registry/fingerprint.h"

namespace lanewise {
namespace {

bool contains(const std::vector<size_t>& indexes, size_t index) {
  return std::find(indexes.begin(), indexes.end(), index) != indexes.end();
}

/// Everything that a rule may depend on. The generation covers rules that infer other operators.
Fingerprint question(uint64_t generation, const Operator& op, const Primitive& primitive,
                     const std::vector<TensorDesc>& inputs) {
  Fingerprint key(kInferCacheEntryBytes);
  key.add_number(generation);
  key.add_text(op.provider);
  key.add_text(op.name);
  key.add(primitive.attrs());
  for (const TensorDesc& input : inputs) key.add(input);
  return key;
}

}  // namespace

Node::Node(const Primitive& primitive, OperatorPtr op)
    : generation_(registry_generation()), op_(std::move(op)), primitive_(clone_of(primitive)) {
  try {
    if (!op_) op_ = find_operator(primitive.provider(), primitive.name());
  } catch (const Error& error) {
    check(error.status());
  }
  if (op_->origin != Operator::Origin::kWrapper) primitive_->set_provider(op_->provider);
  if (op_->is_custom() && primitive.prim_type() == kPrimTypeBuiltIn) {
    primitive_->set_prim_type(kPrimTypeUserCustom);
  }
  primitive_->EndRecordAddAttr();
}

Node Node::clone() const {
  Node copy = *this;
  copy.primitive_ = primitive_->Clone();
  return copy;
}

void Node::check(const Status& status) const {
  if (status) return;
  const std::string label = primitive_->instance_name();
  throw Error({status.error_code(),
               status.error_description() + (label.empty() ? "" : " (in '" + label + "')")});
}

InferredPtr Node::ask_rule(std::vector<TensorDesc>& inputs, const Kernel* kernel) const {
  // The rule works on a clone of its own, of which only the record is kept. So it can leave
  // nothing behind that a hit in the cache would not.
  const PrimitivePtr scratch = primitive_->Clone();
  auto answer = std::make_shared<Inferred>();
  scratch->BeginRecordAddAttr();
  try {
    answer->status = op_->infer(inputs, answer->outputs, scratch, kernel);
  } catch (const Error& error) {
    answer->status = error.status();
  }
  scratch->EndRecordAddAttr();
  answer->added_attrs = scratch->evaluate_added_attrs();

  if (answer->status.error_code() != ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME) check(answer->status);
  if (answer->status && answer->outputs.empty()) {
    check(invalid_value(op_->name, "expected the shape rule to give an output, got none"));
  }
  for (TensorDesc& output : answer->outputs) output.value = nullptr;
  check(check_descs(op_->name, "inferred output", answer->outputs));
  return answer;
}

InferredPtr Node::infer(std::vector<TensorDesc> inputs) {
  check(check_descs(primitive_->name(), "input", inputs));
  // A wrapper's function has its own constant inputs, and its own entry in the cache.
  if (op_->origin == Operator::Origin::kWrapper || op_->origin == Operator::Origin::kUnregistered)
    return ask_rule(inputs, nullptr);

  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!contains(op_->const_input_indexes, i) &&
        !contains(primitive_->get_const_input_indexes(), i)) {
      inputs[i].value = nullptr;
    }
  }
  const Fingerprint key = question(generation_, *op_, *primitive_, inputs);
  // After a registration, the operator in hand may not be the one that this generation had.
  const auto is_current = [&] { return key.is_complete() && generation_ == registry_generation(); };
  InferredPtr answer = is_current() ? find_inferred(key.bytes()) : nullptr;
  if (!answer) {
    answer = ask_rule(inputs, nullptr);
    if (is_current()) keep_inferred(key.bytes(), answer);
  }
  primitive_->set_evaluate_added_attrs(answer->added_attrs);
  return answer;
}

InferredPtr Node::infer_at_run_time(std::vector<TensorDesc> inputs, const Kernel& kernel) {
  InferredPtr answer = ask_rule(inputs, &kernel);
  if (!has_known_shapes(*answer)) {
    const std::string got = list_text(answer->outputs);
    check(invalid_value(op_->name, "expected the shape rule to know every shape once it has the ",
                        "inputs' values, got ", got.empty() ? "no outputs" : got));
  }
  primitive_->SetAttrs(answer->added_attrs);
  return answer;
}

std::unique_ptr<Kernel> Node::make_kernel(IRuntimeContext* context) const {
  std::unique_ptr<Kernel> kernel = op_->make_kernel ? op_->make_kernel() : nullptr;
  if (!kernel) check(runtime_error(op_->name, "expected an operator that has a kernel, got none"));
  kernel->set_primitive(primitive_);
  kernel->set_context(context);
  return kernel;
}

bool has_known_shapes(const Inferred& inferred) {
  return inferred.status &&
         std::all_of(inferred.outputs.begin(), inferred.outputs.end(),
                     [](const TensorDesc& desc) { return desc.is_shape_known(); });
}

}  // namespace lanewise
