#include "registry/call.h"

#include "registry/dense.h"
#include "registry/desc_checks.h"

namespace lanewise {

Call::Call(Node node, std::vector<TensorDesc> inputs, IRuntimeContext* context,
           InferredPtr inferred)
    : node_(std::move(node)),
      inferred_(inferred ? std::move(inferred) : node_.infer(inputs)),
      kernel_(node_.make_kernel(context)) {
  std::vector<const ITensor*> tensors;
  tensors.reserve(inputs.size());
  for (TensorDesc& input : inputs) {
    if (!kernel_->accepts_any_layout() && !is_dense(*input.value)) {
      input.value = &dense_copies_.emplace_back(dense_copy(*input.value, kernel_->scheduler()));
    }
    tensors.push_back(input.value);
  }
  kernel_->set_inputs(std::move(tensors));
  node_.check(kernel_->Prepare());
  if (!has_known_shapes(*inferred_))
    inferred_ = node_.infer_at_run_time(std::move(inputs), *kernel_);
}

std::vector<ITensor*> Call::outputs_for_kernel(const std::vector<ITensor*>& outputs,
                                               Memory memory) {
  std::vector<ITensor*> tensors = outputs;
  // The one fills every element, and the other clears its outputs itself.
  const Operator::Origin origin = node_.op().origin;
  if (origin == Operator::Origin::kBuiltIn || origin == Operator::Origin::kPython) return tensors;
  for (ITensor*& tensor : tensors) {
    if (is_dense_and_apart(*tensor, kernel_->inputs())) {
      if (memory == Memory::kOurs) clear_dense(*tensor);
    } else if (!kernel_->accepts_any_layout()) {
      tensor = &dense_copies_.emplace_back(dense_like(*tensor->info()));
      clear_dense(*tensor);
    }
  }
  return tensors;
}

void Call::run(const std::vector<ITensor*>& outputs, Memory memory) {
  node_.check(check_outputs(node_.primitive()->name(), outputs, inferred_->outputs));
  kernel_->set_outputs(outputs_for_kernel(outputs, memory));
  node_.check(kernel_->ReSize());
  node_.check(kernel_->Execute());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ITensor* computed = kernel_->outputs().at(i);
    if (computed != outputs[i]) copy_tensor(*computed, *outputs[i], kernel_->scheduler());
  }
}

std::vector<TensorDesc> constants_from(const std::string& op,
                                       const std::vector<const ITensor*>& tensors) {
  std::vector<TensorDesc> descs;
  descs.reserve(tensors.size());
  for (const ITensor* tensor : tensors) {
    check_allocated(op, {"input", descs.size()}, tensor).throw_if_error();
    descs.push_back(TensorDesc::constant(*tensor));
  }
  return descs;
}

}  // namespace lanewise
