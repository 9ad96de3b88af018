// The primitives that work element by element, which stay lazy.

#include <utility>

#include <algorithm>

#include "graph/lower/lowering_context.h"
#include "lanewise/tensor.h"

namespace lanewise::graph {
namespace {

/// A shape that has `extent` along one of `rank` axes.
TensorShape along(size_t axis, size_t rank, int64_t extent) {
  TensorShape shape = TensorShape::filled(rank, 1);
  shape[axis] = extent;
  return shape;
}

/// A vector, as an operand that runs along one axis of this vertex.
LazyTensor vector_along(const LoweringContext& at, LazyTensor& vector, size_t axis) {
  return at.builder.view(vector,
                         everything(along(axis, at.shape().size(), count_of(vector.shape))));
}

template <class T>
LazyTensor parameters(const LoweringContext& at, const std::vector<T>& values, DataType data_type,
                      std::optional<size_t> axis) {
  const auto count = static_cast<int64_t>(values.size());
  Tensor tensor(
      TensorInfo(axis ? along(*axis, at.shape().size(), count) : TensorShape(), data_type));
  if (count == 0) return {tensor.info()->tensor_shape(), data_type, {}, {}, {}};
  tensor.allocate();
  std::copy(values.begin(), values.end(), tensor.data<T>());
  return at.builder.constant(std::make_shared<Tensor>(std::move(tensor)));
}

LazyTensor with_parameters(const LoweringContext& at, const QuantizationInfo& quantization,
                           const Builder::Combine& combine) {
  LazyTensor scale = parameters(at, quantization.scale(), DataType::F32, quantization.axis());
  LazyTensor zero_point = parameters(at, quantization.offset(), DataType::S32, quantization.axis());
  return at.builder.combine({&at.operand(0), &scale, &zero_point}, at.shape(), at.type(), combine);
}

}  // namespace

LazyTensor lower(const LoweringContext& at, const ElementwiseInfo& info) {
  if (const auto written = layer_norm_ending_in(at.graph, at.vertex)) {
    if (auto standardized = standardize(at, *written)) return std::move(*standardized);
  }
  std::vector<LazyTensor*> operands;
  operands.reserve(kMaxArity);
  for (size_t index = 0; index < at.vertex.inputs.size(); ++index)
    operands.push_back(&at.operand(index));
  LazyTensor parameter;
  if (info.parameter) {
    parameter = at.builder.scalar(*info.parameter, compute_type_for(at.type()));
    operands.push_back(&parameter);
  }
  return at.builder.apply(info.op, operands, at.shape());
}

LazyTensor lower(const LoweringContext& at, const Cast& cast) {
  return at.builder.cast(at.operand(0), at.type(), cast.policy);
}
LazyTensor lower(const LoweringContext& at, const Rearrange& rearrange) {
  at.builder.keep_if_large(at.operand(0));
  return at.builder.view(at.operand(0), rearrange.selection);
}

LazyTensor lower(const LoweringContext& at, ChooseRows /*op*/) {
  LazyTensor condition = vector_along(at, at.operand(0), 0);
  return at.builder.apply(Op::kChoose, {&condition, &at.operand(1), &at.operand(2)}, at.shape());
}

LazyTensor lower(const LoweringContext& at, Quantize /*op*/) {
  return with_parameters(at, at.vertex.desc.quantization, [&at](const ExprPool::Inputs& in) {
    return at.exprs().quantize(in[0], in[1], in[2], at.type());
  });
}

LazyTensor lower(const LoweringContext& at, Dequantize /*op*/) {
  return with_parameters(
      at, at.graph.desc(at.vertex.inputs[0]).quantization, [&at](const ExprPool::Inputs& in) {
        return at.exprs().cast(at.exprs().dequantize(in[0], in[1], in[2]), at.type());
      });
}

LazyTensor lower(const LoweringContext& at, const AddMulAdd& info) {
  const DataType wide = compute_type_for(at.type());
  // As in the kernel, a half type is rounded only where it is stored.
  LazyTensor sum = at.builder.combine(
      {&at.operand(0), &at.operand(1)}, at.shape(), wide,
      [&](const ExprPool::Inputs& in) { return at.exprs().apply(Op::kAdd, wide, in); });
  LazyTensor mul = vector_along(at, at.operand(2), info.axis);
  LazyTensor add = vector_along(at, at.operand(3), info.axis);
  LazyTensor result = at.builder.combine(
      {&sum, &mul, &add}, at.shape(), at.type(), [&](const ExprPool::Inputs& in) {
        const ExprId scaled = at.exprs().apply(Op::kMultiply, wide, {in[0], in[1]});
        const ExprId shifted = at.exprs().apply(Op::kAdd, wide, {scaled, in[2]});
        return at.exprs().cast(at.exprs().activate(info.activation, shifted), at.type());
      });
  at.outputs = {result, at.builder.cast(sum, at.type())};
  return result;
}

}  // namespace lanewise::graph
