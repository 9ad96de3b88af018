#include "core/errors.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "ops/built_in.h"

namespace lanewise {
namespace {

CpuElementwiseKernel& add_kernel(KernelSequence& kernels) {
  return kernels.add<CpuElementwiseKernel>(
      {{ACL_SRC, kernels.input(0)}, {ACL_DST, kernels.output(0)}});
}

ConvertPolicy policy_of(const Attributes& attributes) {
  return attributes.flag("saturate", false) ? ConvertPolicy::SATURATE : ConvertPolicy::WRAP;
}

Status infer_astype(Inference& op) {
  const DataType type = op.data_type("dtype");
  LANEWISE_RETURN_ON_ERROR(check_numeric("astype", "x", op.input(0).data_type));
  LANEWISE_RETURN_ON_ERROR(check_numeric("astype", "a result", type));
  op.resolve("saturate", policy_of(op) == ConvertPolicy::SATURATE);
  op.add_output(TensorDesc(op.input(0).shape, type));
  return {};
}

void configure_astype(KernelSequence& kernels, const Attributes& attributes) {
  ITensorInfo* out = kernels.output(0)->info();
  add_kernel(kernels).configure_cast(kernels.input(0)->info(), out->data_type(),
                                     policy_of(attributes), out);
}

Status infer_quantize(Inference& op) {
  LANEWISE_RETURN_ON_ERROR(check_numeric("quantize", "x", op.input(0).data_type));
  const std::optional<TensorDesc> output = op.quantized("q", op.input(0).shape);
  if (!output) op.refuse("q", "a quantization", ErrorCode::INVALID_VALUE);
  op.add_output(*output);
  return {};
}

void configure_quantize(KernelSequence& kernels, const Attributes& /*attributes*/) {
  ITensorInfo* out = kernels.output(0)->info();
  add_kernel(kernels).configure_quantize(kernels.input(0)->info(), out->data_type(),
                                         out->quantization_info(), out);
}

Status infer_dequantize(Inference& op) {
  const DataType type = op.data_type("dtype", DataType::F32);
  LANEWISE_RETURN_ON_ERROR(check_dequantize_types(op.input(0).data_type, type));
  op.add_output(TensorDesc(op.input(0).shape, type));
  return {};
}

void configure_dequantize(KernelSequence& kernels, const Attributes& /*attributes*/) {
  ITensorInfo* out = kernels.output(0)->info();
  add_kernel(kernels).configure_dequantize(kernels.input(0)->info(), out->data_type(), out);
}

}  // namespace

std::vector<BuiltIn> conversion_ops() {
  return {
      {"Astype", {{"x"}}, {"dtype", "saturate"}, infer_astype, configure_astype},
      {"Quantize", {{"x"}}, {"q"}, infer_quantize, configure_quantize},
      {"Dequantize", {{"qx"}}, {"dtype"}, infer_dequantize, configure_dequantize},
  };
}

}  // namespace lanewise
