#include "core/errors.h"
#include "graph/lower/lowering_context.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "ops/common/built_in.h"

#include <algorithm>
#include <utility>

namespace lanewise {
namespace {

/// A scale or a zero point, or one for each channel.
template <class T>
graph::LazyTensor parameters(const graph::LoweringContext& at, const std::vector<T>& values,
                             std::optional<size_t> axis) {
  TensorShape shape = TensorShape::filled(axis ? at.shape().size() : 0, 1);
  if (axis) shape[*axis] = static_cast<int64_t>(values.size());
  if (values.empty()) return {shape, data_type_of<T>(), {}, {}, {}};
  Tensor tensor(TensorInfo(shape, data_type_of<T>()));
  tensor.allocate();
  std::copy(values.begin(), values.end(), tensor.data<T>());
  return at.builder.constant(std::make_shared<graph::ConstantTensor>(std::move(tensor)));
}

graph::LazyTensor with_parameters(const graph::LoweringContext& at,
                                  const QuantizationInfo& quantization,
                                  const graph::Builder::Combine& combine) {
  graph::LazyTensor scale = parameters(at, quantization.scale(), quantization.axis());
  graph::LazyTensor zero_point = parameters(at, quantization.offset(), quantization.axis());
  return at.builder.combine({&at.operand(0), &scale, &zero_point}, at.shape(), at.type(), combine);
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

std::unique_ptr<CpuKernel> configure_astype(const Configuration& call) {
  auto kernel = std::make_unique<CpuElementwiseKernel>();
  ITensorInfo* out = call.output(0);
  kernel->configure_cast(call.input(0), out->data_type(), policy_of(call), out);
  return kernel;
}

graph::Operation fuse_astype(const Attributes& attributes,
                             const std::vector<TensorDesc>& /*inputs*/,
                             const TensorDesc& /*result*/) {
  return graph::elementwise(1, [policy = policy_of(attributes)](const graph::LoweringContext& at) {
    return at.builder.cast(at.operand(0), at.type(), policy);
  });
}

Status infer_quantize(Inference& op) {
  LANEWISE_RETURN_ON_ERROR(check_numeric("quantize", "x", op.input(0).data_type));
  const std::optional<TensorDesc> output = op.quantized("q", op.input(0).shape);
  if (!output) op.refuse("q", "a quantization", ErrorCode::INVALID_VALUE);
  op.add_output(*output);
  return {};
}

std::unique_ptr<CpuKernel> configure_quantize(const Configuration& call) {
  auto kernel = std::make_unique<CpuElementwiseKernel>();
  ITensorInfo* out = call.output(0);
  kernel->configure_quantize(call.input(0), out->data_type(),
                             QuantizationInfo(out->quantization_info()), out);
  return kernel;
}

graph::Operation fuse_quantize(const Attributes& /*attributes*/,
                               const std::vector<TensorDesc>& /*inputs*/,
                               const TensorDesc& result) {
  return graph::elementwise(1,
                            [quantization = result.quantization](const graph::LoweringContext& at) {
                              return with_parameters(at, quantization, [&at](const auto& in) {
                                return at.exprs().quantize(in[0], in[1], in[2], at.type());
                              });
                            });
}

Status infer_dequantize(Inference& op) {
  const DataType type = op.data_type("dtype", DataType::F32);
  LANEWISE_RETURN_ON_ERROR(check_dequantize_types(op.input(0).data_type, type));
  op.add_output(TensorDesc(op.input(0).shape, type));
  return {};
}

std::unique_ptr<CpuKernel> configure_dequantize(const Configuration& call) {
  auto kernel = std::make_unique<CpuElementwiseKernel>();
  ITensorInfo* out = call.output(0);
  kernel->configure_dequantize(call.input(0), out->data_type(), out);
  return kernel;
}

graph::Operation fuse_dequantize(const Attributes& /*attributes*/,
                                 const std::vector<TensorDesc>& inputs,
                                 const TensorDesc& /*result*/) {
  return graph::elementwise(
      1, [quantization = inputs[0].quantization](const graph::LoweringContext& at) {
        return with_parameters(at, quantization, [&at](const auto& in) {
          return at.exprs().cast(at.exprs().dequantize(in[0], in[1], in[2]), at.type());
        });
      });
}

}  // namespace

std::vector<BuiltIn> conversion_ops() {
  return {
      {"Astype", {{"x"}}, {"dtype", "saturate"}, infer_astype, configure_astype, fuse_astype},
      {"Quantize", {{"x"}}, {"q"}, infer_quantize, configure_quantize, fuse_quantize},
      {"Dequantize", {{"qx"}}, {"dtype"}, infer_dequantize, configure_dequantize, fuse_dequantize},
  };
}

}  // namespace lanewise
