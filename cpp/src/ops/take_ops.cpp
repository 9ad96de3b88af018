#include "core/errors.h"
#include "core/rules/take_rules.h"
#include "kernels/take/cpu_take_kernel.h"
#include "ops/built_in.h"

namespace lanewise {
namespace {

Status infer_take(Inference& op) {
  LANEWISE_RETURN_ON_ERROR(check_take_types(op.input(0).data_type, op.input(1).data_type));
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(take_shape(op.shape(0), op.shape(1), op.integer("axis", 0), shape));
  op.add_output(op.input(0).with_shape(shape));
  return {};
}

void configure_take(KernelSequence& kernels, const Attributes& attributes) {
  const ITensor* table = kernels.input(0);
  const ITensor* indices = kernels.input(1);
  ITensor* out = kernels.output(0);
  const ITensorPack pack{{ACL_SRC_0, table}, {ACL_SRC_1, indices}, {ACL_DST, out}};
  auto& check = kernels.add<CpuCheckIndicesKernel>(pack);
  auto& take = kernels.add<CpuTakeKernel>(pack);
  take.configure(table->info(), indices->info(), out->info(), attributes.integer("axis", 0));
  check.configure(indices->info(), take.extent());
}

}  // namespace

std::vector<BuiltIn> take_ops() {
  return {{"Take", {{"table"}, {"indices"}}, {"axis"}, infer_take, configure_take}};
}

}  // namespace lanewise
