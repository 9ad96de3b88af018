#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "core/rules/promotion.h"
#include "graph/lower/lowering_context.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "lanewise/cpu_select_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

/// The kernel's own rule for types, and one for the names of opaque types, which it does not see.
Status check_types(const TensorDesc& cond, const TensorDesc& x, const TensorDesc& y,
                   SelectShapes shapes) {
  const TensorInfo x_info = stand_in_for(x);
  const TensorInfo y_info = stand_in_for(y);
  TensorInfo cond_info = stand_in_for(cond);
  if (!is_data_type_quantized(cond.data_type)) {
    cond_info = cond.with_shape(x_info.tensor_shape()).to_info();
  }
  const TensorInfo output;
  if (x.data_type == DataType::BYTES && x.with_shape({}) != y.with_shape({})) {
    return invalid_type(shapes == SelectShapes::Strict ? "select" : "where",
                        "expected x and y of one type, got ", x, " and ", y);
  }
  return CpuSelectKernel::validate(&cond_info, &x_info, &y_info, &output, shapes);
}

Status infer_select(Inference& op) {
  LANEWISE_RETURN_ON_ERROR(
      check_types(op.input(0), op.input(1), op.input(2), SelectShapes::Strict));
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(select_shape(op.shape(0), op.shape(1), op.shape(2), shape));
  op.add_output(op.input(1).with_shape(shape));
  return {};
}

std::unique_ptr<CpuKernel> configure_select(const Configuration& call) {
  return configured<CpuSelectKernel>(call.input(0), call.input(1), call.input(2), call.output(0));
}

/// What Where casts its condition to.
DataType condition_type(DataType type) {
  return is_numeric(type) && type != DataType::U8 ? DataType::BOOL : type;
}

Status infer_where(Inference& op) {
  TensorDesc cond = op.input(0);
  TensorDesc x = op.input(1);
  TensorDesc y = op.input(2);
  cond.data_type = condition_type(cond.data_type);
  if (is_numeric(x.data_type) && is_numeric(y.data_type)) {
    x.data_type = y.data_type = promote_types(x.data_type, y.data_type);
  }
  LANEWISE_RETURN_ON_ERROR(check_types(cond, x, y, SelectShapes::Broadcast));
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(where_shape(op.shape(0), op.shape(1), op.shape(2), shape));
  op.add_output(x.with_shape(shape));
  return {};
}

/// For opaque elements with a condition of wider numbers, which no one kernel takes.
class CpuTestAndSelectKernel final : public CpuKernel {
 public:
  void configure(const Configuration& call) {
    test_.configure_cast(call.input(0), DataType::BOOL, ConvertPolicy::WRAP, &flags_);
    select_.configure(&flags_, call.input(1), call.input(2), call.output(0),
                      SelectShapes::Broadcast);
    start("where");
    for (const Operand& each : select_.operands())
      declare(each.role, each.slot, each.name, each.slot == ACL_SRC_0 ? *call.input(0) : each.info);
    finish({}, {}, select_.cost());
  }

  const char* name() const override { return select_.name(); }

 private:
  void compute(const KernelCall& call) const override {
    require_configured_strides(call);
    const ThreadScratch flags(flags_.total_size());
    std::byte* const tested[] = {flags.data(), call.origins[1]};
    std::byte* const selected[] = {call.origins[0], flags.data(), call.origins[2], call.origins[3]};
    test_.run_unchecked({tested, call.splitter});
    select_.run_unchecked({selected, call.splitter});
  }

  TensorInfo flags_;
  CpuElementwiseKernel test_;
  CpuSelectKernel select_;
};

std::unique_ptr<CpuKernel> configure_where(const Configuration& call) {
  const ITensorInfo* const inputs[] = {call.input(0), call.input(1), call.input(2)};
  const auto type = [&inputs](size_t index) { return inputs[index]->data_type(); };
  if (type(0) == condition_type(type(0)) && type(1) == type(2))
    return configured<CpuSelectKernel>(inputs[0], inputs[1], inputs[2], call.output(0),
                                       SelectShapes::Broadcast);
  if (!is_numeric(type(1))) return configured<CpuTestAndSelectKernel>(call);
  auto kernel = std::make_unique<CpuElementwiseKernel>();
  kernel->configure_op(Op::kChoose, inputs, call.output(0));
  return kernel;
}

graph::Operation fuse_choice(const Attributes& attributes, const std::vector<TensorDesc>& inputs,
                             const TensorDesc& result) {
  if (graph::is_any_quantized(inputs)) return {};
  const bool picks_rows = attributes.op() == "Select" && inputs[0].shape != result.shape;
  const auto lower = [picks_rows](const graph::LoweringContext& at) {
    graph::LazyTensor by_row;
    if (picks_rows) by_row = at.vector_along(at.operand(0), 0);
    return at.builder.apply(Op::kChoose,
                            {picks_rows ? &by_row : &at.operand(0), &at.operand(1), &at.operand(2)},
                            at.shape());
  };
  return picks_rows ? graph::Operation{lower} : graph::elementwise(inputs.size(), lower);
}

}  // namespace

std::vector<BuiltIn> select_ops() {
  constexpr unsigned kPromoted = BuiltIn::kPromoted;
  return {
      {"Select", {{"cond"}, {"x"}, {"y"}}, {}, infer_select, configure_select, fuse_choice},
      {"Where",
       {{"cond"}, {"x", kPromoted}, {"y", kPromoted}},
       {},
       infer_where,
       configure_where,
       fuse_choice},
  };
}

}  // namespace lanewise
