#include "lanewise/ne_primitive.h"

#include "core/errors.h"
#include "core/status_of.h"
#include "kernels/common/checks.h"
#include "lanewise/run_primitive.h"
#include "registry/desc_checks.h"

namespace lanewise {
namespace {

using Infos = std::vector<const ITensorInfo*>;

template <class Tensors>
Infos infos_of(const Tensors& tensors) {
  Infos infos;
  infos.reserve(tensors.size());
  for (const ITensor* tensor : tensors) infos.push_back(info_of(tensor));
  return infos;
}

/// `inferred` is null if the rule cannot tell anything of this output yet.
TensorInfo checked_output(const std::string& op, size_t index, const ITensorInfo* given,
                          const TensorDesc* inferred) {
  const std::string name = to_string(Position{"output", index});
  if (given == nullptr)
    throw Error(invalid_value(op, "expected a tensor for ", name, ", got null"));
  const bool is_known = inferred != nullptr && inferred->is_shape_known();
  if (!is_known && !given->is_initialized()) {
    throw Error(invalid_value(op, "expected ", name,
                              " to be initialised, since its shape depends on values"));
  }
  const TensorDesc desc = inferred != nullptr ? *inferred : TensorDesc(*given);
  const TensorInfo wanted = (is_known ? desc : desc.with_shape(given->tensor_shape())).to_info();
  check_output(op, name, given, wanted.tensor_shape(), wanted).throw_if_error();
  check_same_quantization(op, name, *given, wanted.data_type(), wanted.quantization_info())
      .throw_if_error();
  return wanted;
}

/// What each output is, or must become. Throws Error if the call cannot run.
std::vector<TensorInfo> checked_outputs(const Primitive& primitive, const Infos& inputs,
                                        const Infos& outputs) {
  const std::string& op = primitive.name();
  std::vector<TensorDesc> descs;
  descs.reserve(inputs.size());
  for (const ITensorInfo* input : inputs) {
    check_input(op, to_string(Position{"input", descs.size()}), input).throw_if_error();
    descs.emplace_back(*input);
  }
  std::vector<TensorDesc> inferred;
  const Status status = infer_primitive(primitive, descs, &inferred);
  if (status.error_code() != ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME) status.throw_if_error();
  if (status && outputs.size() != inferred.size())
    throw Error(
        invalid_value(op, "expected ", inferred.size(), " output(s), got ", outputs.size()));

  std::vector<TensorInfo> results;
  results.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    results.push_back(
        checked_output(op, i, outputs[i], i < inferred.size() ? &inferred[i] : nullptr));
  return results;
}

}  // namespace

void NEPrimitive::configure(const Primitive& primitive, const std::vector<const ITensor*>& inputs,
                            const std::vector<ITensor*>& outputs) {
  const auto results = checked_outputs(primitive, infos_of(inputs), infos_of(outputs));
  kernel_ = create_kernel(primitive, ctx_);
  is_prepared_ = false;
  for (size_t i = 0; i < outputs.size(); ++i)
    fill_in_output(*outputs[i]->info(), results[i].tensor_shape(), results[i]);
  kernel_->set_inputs(inputs);
  kernel_->set_outputs(outputs);
}

Status NEPrimitive::validate(const Primitive& primitive, const Infos& inputs,
                             const Infos& outputs) {
  return status_of([&] {
    checked_outputs(primitive, inputs, outputs);
    create_kernel(primitive);  // An operator may have a shape rule alone.
  });
}

void NEPrimitive::prepare() {
  if (!kernel_) throw Error(runtime_error("IFunction", "expected a configured function"));
  if (is_prepared_) return;
  kernel_->Prepare().throw_if_error();
  kernel_->ReSize().throw_if_error();
  is_prepared_ = true;
}

void NEPrimitive::run() {
  prepare();
  kernel_->Execute().throw_if_error();
}

}  // namespace lanewise
