#include <algorithm>
#include <iterator>

#include "core/errors.h"
#include "graph/lower/lowering_context.h"
#include "lanewise/cpu_add_mul_add_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

/// Like x1, with the quantization that the attribute gives if x1 has one.
TensorDesc output_of(const Inference& op, const char* attribute, const ShapeOut& shape) {
  const TensorDesc& x1 = op.input(0);
  const std::optional<TensorDesc> quantized = op.quantized(attribute, shape);
  if (is_data_type_quantized(x1.data_type) && !quantized) {
    op.refuse(attribute, "a quantization, since x1 is quantized,", ErrorCode::INVALID_VALUE);
  }
  if (quantized && quantized->data_type != x1.data_type) {
    op.refuse(attribute, "what suits x1 of type " + text_of(x1.data_type));
  }
  return quantized.value_or(x1.with_shape(shape));
}

Status infer_add_mul_add(Inference& op) {
  int64_t axis = op.integer("axis", -1);
  const bool returns_sum = op.flag("return_sum", false);
  if (!returns_sum && op.find("sum_quant") != nullptr) {
    return invalid_value(op.op(), "expected return_sum with sum_quant, got sum_quant alone");
  }
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(
      add_mul_add_shape(op.shape(0), op.shape(1), op.shape(2), op.shape(3), axis, shape));
  const TensorDesc result = output_of(op, "out_quant", shape);
  const TensorDesc sum = returns_sum ? output_of(op, "sum_quant", shape) : result;

  const TensorInfo types[] = {op.stand_in(0), op.stand_in(1),    op.stand_in(2),
                              op.stand_in(3), stand_in_for(sum), stand_in_for(result)};
  LANEWISE_RETURN_ON_ERROR(CpuAddMulAddKernel::validate(
      &types[0], &types[1], &types[2], &types[3], returns_sum ? &types[4] : nullptr, &types[5],
      ConvertPolicy::SATURATE, op.activation()));
  if (shape && axis < 0) axis += static_cast<int64_t>(shape->size());
  op.resolve("axis", axis);
  op.add_output(result);
  if (returns_sum) op.add_output(sum);
  return {};
}

std::unique_ptr<CpuKernel> configure_add_mul_add(const Configuration& call) {
  return configured<CpuAddMulAddKernel>(call.input(0), call.input(1), call.input(2), call.input(3),
                                        call.output(1), call.output(0), ConvertPolicy::SATURATE,
                                        call.activation(), static_cast<int>(call.integer("axis")));
}

graph::LazyTensor lower_add_mul_add(const graph::LoweringContext& at, size_t axis,
                                    const ActivationLayerInfo& activation) {
  const DataType wide = compute_type_for(at.type());
  // As in the kernel, a half type is rounded only where it is stored.
  graph::LazyTensor sum =
      at.builder.combine({&at.operand(0), &at.operand(1)}, at.shape(), wide,
                         [&](const auto& in) { return at.exprs().apply(Op::kAdd, wide, in); });
  graph::LazyTensor mul = at.vector_along(at.operand(2), axis);
  graph::LazyTensor add = at.vector_along(at.operand(3), axis);
  graph::LazyTensor result =
      at.builder.combine({&sum, &mul, &add}, at.shape(), at.type(), [&](const auto& in) {
        const graph::ExprId scaled = at.exprs().apply(Op::kMultiply, wide, {in[0], in[1]});
        const graph::ExprId shifted = at.exprs().apply(Op::kAdd, wide, {scaled, in[2]});
        return at.exprs().cast(at.exprs().activate(activation, shifted), at.type());
      });
  at.outputs = {result, at.builder.cast(sum, at.type())};
  return result;
}

graph::Operation fuse_add_mul_add(const Attributes& attributes,
                                  const std::vector<TensorDesc>& inputs,
                                  const TensorDesc& /*result*/) {
  if (graph::is_any_quantized(inputs)) return {};
  graph::Operation operation{
      [axis = attributes.integer("axis"), activation = attributes.activation()](
          const graph::LoweringContext& at) { return lower_add_mul_add(at, axis, activation); }};
  operation.ordering_inputs = 2;
  return operation;
}

}  // namespace

std::vector<BuiltIn> add_mul_add_ops() {
  return {{"AddMulAdd",
           {{"x1"}, {"x2"}, {"mul"}, {"add"}},
           {"axis", "activation", "return_sum", "out_quant", "sum_quant"},
           infer_add_mul_add,
           configure_add_mul_add,
           fuse_add_mul_add}};
}

}  // namespace lanewise
