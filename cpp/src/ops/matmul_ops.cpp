#include "kernels/gemm/cpu_mat_mul_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

Status infer_matmul(Inference& op) {
  const DataType type = CpuMatMulKernel::result_type(op.type(0), op.type(1),
                                                     op.data_type("dtype", DataType::UNKNOWN));
  op.add_output(type, CpuMatMulKernel::result_shape(op.shape(0), op.shape(1)));
  return {};
}

std::unique_ptr<CpuKernel> configure_matmul(const Configuration& call) {
  return configured<CpuMatMulKernel>(call.input(0), call.input(1), nullptr, call.output(0),
                                     MatMulOptions{call.data_type("dtype", DataType::UNKNOWN)},
                                     call.epilogue);
}

}  // namespace

std::vector<BuiltIn> matmul_ops() {
  return {with_traits(BuiltIn::kTakesEpilogue,
                      {"MatMul", {{"a"}, {"b"}}, {"dtype"}, infer_matmul, configure_matmul})};
}

}  // namespace lanewise
