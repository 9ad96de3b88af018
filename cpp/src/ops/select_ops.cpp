#include "core/errors.h"
#include "core/rules/promotion.h"
#include "lanewise/cpu_select_kernel.h"
#include "ops/built_in.h"
#include "ops/elementwise_ops.h"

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

void add_select(KernelSequence& kernels, const ITensor* cond, const ITensor* x, const ITensor* y,
                SelectShapes shapes) {
  ITensor* out = kernels.output(0);
  kernels.add<CpuSelectKernel>({{ACL_SRC_0, cond}, {ACL_SRC_1, x}, {ACL_SRC_2, y}, {ACL_DST, out}})
      .configure(cond->info(), x->info(), y->info(), out->info(), shapes);
}

Status infer_select(Inference& op) {
  LANEWISE_RETURN_ON_ERROR(
      check_types(op.input(0), op.input(1), op.input(2), SelectShapes::Strict));
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(select_shape(op.shape(0), op.shape(1), op.shape(2), shape));
  op.add_output(op.input(1).with_shape(shape));
  return {};
}

void configure_select(KernelSequence& kernels, const Attributes& /*attributes*/) {
  add_select(kernels, kernels.input(0), kernels.input(1), kernels.input(2), SelectShapes::Strict);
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

void configure_where(KernelSequence& kernels, const Attributes& /*attributes*/) {
  const ITensor* inputs[] = {kernels.input(0), kernels.input(1), kernels.input(2)};
  const auto type = [&inputs](size_t index) { return inputs[index]->info()->data_type(); };
  const DataType mask = condition_type(type(0));
  if (is_numeric(type(1)) && (type(0) != mask || type(1) != type(2))) {
    return add_elementwise(kernels, Op::kChoose, inputs, kernels.output(0));
  }
  add_select(kernels, kernels.cast(inputs[0], mask), inputs[1], inputs[2], SelectShapes::Broadcast);
}

}  // namespace

std::vector<BuiltIn> select_ops() {
  constexpr unsigned kPromoted = BuiltIn::kPromoted;
  return {
      {"Select", {{"cond"}, {"x"}, {"y"}}, {}, infer_select, configure_select},
      {"Where", {{"cond"}, {"x", kPromoted}, {"y", kPromoted}}, {}, infer_where, configure_where},
  };
}

}  // namespace lanewise
