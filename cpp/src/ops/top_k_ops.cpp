#include "kernels/top_k/cpu_top_k_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

Status infer_top_k(Inference& op) {
  const ShapeOut shape =
      CpuTopKKernel::result_shape(op.shape(0), op.type(0), op.integer("k"), op.integer("axis", -1));
  op.add_output(op.type(0), shape);
  op.add_output(DataType::S64, shape);
  return {};
}

std::unique_ptr<CpuKernel> configure_top_k(const Configuration& call) {
  return configured<CpuTopKKernel>(call.input(0), call.output(0), call.output(1), call.integer("k"),
                                   call.integer("axis", -1));
}

}  // namespace

std::vector<BuiltIn> top_k_ops() {
  return {with_traits(BuiltIn::kKeepsLayout,
                      {"TopK", {{"x"}}, {"k", "axis"}, infer_top_k, configure_top_k})};
}

}  // namespace lanewise
