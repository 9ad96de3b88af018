#include "lanewise/run_primitive.h"

#include "core/errors.h"
#include "core/list_text.h"
#include "lanewise/do_signature_primitive.h"
#include "lanewise/primitive_c.h"
#include "ops/run/checked_kernel.h"
#include "ops/run/node_for.h"
#include "ops/run/weak_numbers.h"
#include "registry/call.h"

namespace lanewise {
namespace {

using Names = const std::vector<std::string>& (PrimitiveC::*)() const;

/// A PrimitiveC has a name for each of its inputs and outputs, if for any.
void check_named(const Primitive& primitive, Names list, const char* role, size_t count) {
  const auto* named = dynamic_cast<const PrimitiveC*>(&primitive);
  if (named == nullptr || (named->*list)().empty() || count <= (named->*list)().size()) return;
  throw Error(invalid_type(primitive.name(), "expected no ", role, " but ",
                           list_text((named->*list)()), ", got ", count));
}

Call call_of(const Primitive& primitive, const std::vector<const ITensor*>& inputs,
             IRuntimeContext* context) {
  check_named(primitive, &PrimitiveC::input_names, "inputs", inputs.size());
  Call call(node_for(primitive), constants_from(primitive.name(), inputs), context);
  check_named(primitive, &PrimitiveC::output_names, "outputs", call.outputs().size());
  return call;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a wrapper may wrap another.
bool has_kernel(const Primitive& primitive) {
  if (const auto* wrapper = dynamic_cast<const DoSignaturePrimitive*>(&primitive)) {
    return has_kernel(wrapper->function());
  }
  return !providers_of(primitive.name()).empty() &&
         find_operator(primitive.provider(), primitive.name())->make_kernel != nullptr;
}

Status infer_primitive(const Primitive& primitive, const std::vector<TensorDesc>& inputs,
                       std::vector<TensorDesc>* outputs, PrimitivePtr* resolved) {
  if (outputs == nullptr) return invalid_value(primitive.name(), "expected outputs, got null");
  try {
    check_named(primitive, &PrimitiveC::input_names, "inputs", inputs.size());
    Node node = node_for(primitive);
    const InferredPtr inferred = node.infer(inputs);
    check_named(primitive, &PrimitiveC::output_names, "outputs", inferred->outputs.size());
    *outputs = inferred->outputs;
    if (resolved != nullptr) *resolved = node.primitive();
    return inferred->status;
  } catch (const Error& error) {
    return error.status();
  }
}

std::vector<Tensor> run_primitive(const Primitive& primitive,
                                  const std::vector<const ITensor*>& inputs,
                                  IRuntimeContext* context) {
  Call call = call_of(primitive, inputs, context);
  std::vector<Tensor> results;
  std::vector<ITensor*> outputs;
  results.reserve(call.outputs().size());
  for (const TensorDesc& output : call.outputs()) {
    results.emplace_back(output.to_info()).allocate();
    outputs.push_back(&results.back());
  }
  call.run(outputs);
  return results;
}

void run_primitive_into(const Primitive& primitive, const std::vector<const ITensor*>& inputs,
                        const std::vector<ITensor*>& outputs, IRuntimeContext* context) {
  call_of(primitive, inputs, context).run(outputs, Call::Memory::kCallers);
}

std::unique_ptr<Kernel> create_kernel(const Primitive& primitive, IRuntimeContext* context) {
  Node node = node_for(primitive);
  // The other kinds check their own tensors.
  return node.op().is_custom() ? make_checked_kernel(std::move(node), context)
                               : node.make_kernel(context);
}

BaseRef Primitive::RunComputeFunction(const VectorRef& args) const {
  if (!has_kernel(*this)) return nullptr;
  const ValuePtrList tensors = numbers_as_tensors(*this, args);
  std::vector<const ITensor*> inputs;
  inputs.reserve(tensors.size());
  for (const ValuePtr& tensor : tensors) inputs.push_back(&tensor->as_tensor());
  ValuePtrList results;
  for (const Tensor& result : run_primitive(*this, inputs)) results.push_back(MakeValue(result));
  return results.size() == 1 ? results[0] : MakeValue(std::move(results));
}

}  // namespace lanewise
