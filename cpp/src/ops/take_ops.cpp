#include "core/errors.h"
#include "core/rules/take_rules.h"
#include "graph/lower/lowering_context.h"
#include "kernels/take/cpu_take_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

Status infer_take(Inference& op) {
  LANEWISE_RETURN_ON_ERROR(check_take_types(op.input(0).data_type, op.input(1).data_type));
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(take_shape(op.shape(0), op.shape(1), op.integer("axis", 0), shape));
  op.add_output(op.input(0).with_shape(shape));
  return {};
}

std::unique_ptr<CpuKernel> configure_take(const Configuration& call) {
  return configured<CpuTakeKernel>(call.input(0), call.input(1), call.output(0),
                                   call.integer("axis", 0));
}

/// A step over the result's positions. It reads the table, at index 0 of its axis, and the indices.
graph::LazyTensor lower_take(const graph::LoweringContext& at, size_t axis) {
  const graph::Access table = at.builder.keep(at.operand(0));
  const graph::Access indices = at.builder.keep(at.operand(1));
  const size_t index_rank = indices.strides.size();
  const AxisSet index_axes = ((AxisSet{1} << index_rank) - 1) << axis;
  const graph::Access place = at.builder.place_for(at.use_info.home, at.shape(), table.type);
  std::vector<graph::Access> accesses{place, table, indices};
  accesses[1].strides = accesses[2].strides = Strides::filled(at.shape().size(), 0);
  for (size_t each = 0; each < at.shape().size(); ++each) {
    if (contains(index_axes, each)) {
      accesses[2].strides[each] = indices.strides[each - axis];
    } else {
      accesses[1].strides[each] = table.strides[each < axis ? each : each + 1 - index_rank];
    }
  }
  graph::KernelWork work{[=, whole = at.operand(0).shape](const graph::Tile& tile) {
    TensorShape shape = whole;
    for (size_t each = 0; each < shape.size(); ++each) {
      if (each != axis) shape[each] = tile.shape[each < axis ? each : each - 1 + index_rank];
    }
    const TensorInfo part = table.info_for(shape);
    const TensorInfo picks = tile.info_along(2, index_axes);
    TensorInfo result = tile.info(0);
    return configured<CpuTakeKernel>(&part, &picks, &result, axis,
                                     CpuTakeKernel::IndexCheck::kAsItGoes);
  }};
  work.gathered = 0b10;
  at.builder.add_step({work, at.shape(), 0, accesses, 1});
  return at.builder.load(place, at.shape());
}

graph::Operation fuse_take(const Attributes& attributes, const std::vector<TensorDesc>& inputs,
                           const TensorDesc& /*result*/) {
  if (graph::is_any_empty(inputs) || graph::is_any_quantized(inputs)) return {};
  size_t axis = 0;
  normalize_axis("take", attributes.integer("axis", 0), inputs[0].shape->size(), axis)
      .throw_if_error();
  return {[axis](const graph::LoweringContext& at) { return lower_take(at, axis); }};
}

}  // namespace

std::vector<BuiltIn> take_ops() {
  return {{"Take", {{"table"}, {"indices"}}, {"axis"}, infer_take, configure_take, fuse_take}};
}

}  // namespace lanewise
