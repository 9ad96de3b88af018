#include "ops/common/product_output.h"

namespace lanewise {
namespace {

Status infer_matmul(Inference& op) {
  const ShapeOut shape = CpuMatMulKernel::result_shape(op.shape(0), op.shape(1));
  const std::optional<TensorDesc> quantized = quantized_product_output(op, "matmul", shape);
  op.add_output(quantized ? *quantized
                          : TensorDesc(shape, CpuMatMulKernel::result_type(
                                                  op.type(0), op.type(1),
                                                  op.data_type("dtype", DataType::UNKNOWN))));
  return {};
}

std::unique_ptr<CpuKernel> configure_matmul(const Configuration& call) {
  MatMulOptions options;
  options.type = call.data_type("dtype", DataType::UNKNOWN);
  // The type of the output chooses the kernel, and an eager call has yet to describe it.
  if (ITensorInfo* out = call.output(0); !out->is_initialized() && options.type == DataType::S32)
    out->init(*CpuMatMulKernel::result_shape(&call.input(0)->tensor_shape(),
                                             &call.input(1)->tensor_shape()),
              options.type);

  return configured_product<CpuMatMulKernel>(call.input(0), call.input(1), nullptr, call.output(0),
                                             options, call.epilogue);
}

}  // namespace

std::vector<BuiltIn> matmul_ops() {
  return {with_traits(
      BuiltIn::kTakesEpilogue,
      {"MatMul", {{"a"}, {"b"}}, {"dtype", "out_quant"}, infer_matmul, configure_matmul})};
}

}  // namespace lanewise
