#include "core/errors.h"
#include "graph/lower/chunks.h"
#include "graph/lower/lowering_context.h"
#include "kernels/normalize/cpu_normalize_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

// In the order of Normalization.
constexpr const char* kNames[] = {"Softmax", "LogSoftmax", "LayerNorm", "RmsNorm"};

NormalizationInfo info_from(Normalization op, const Attributes& attributes) {
  if (!takes_weight(op)) return {op, {attributes.integer("axis", -1)}};
  return {op, attributes.integers("axis").value_or(PerAxis<int64_t>{-1}),
          attributes.real("eps", NormalizationInfo::kDefaultEpsilon)};
}

template <Normalization Op>
Status infer(Inference& op) {
  DataType type = DataType::UNKNOWN;
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(normalization_type(Op, op.type(0), op.type(1), op.type(2), type));
  LANEWISE_RETURN_ON_ERROR(
      normalization_shape(info_from(Op, op), op.shape(0), op.shape(1), op.shape(2), shape));
  op.add_output({shape, type});
  return {};
}

template <Normalization Op>
std::unique_ptr<CpuKernel> configure(const Configuration& call) {
  return configured<CpuNormalizeKernel>(call.input(0), call.input(1), call.input(2), call.output(0),
                                        info_from(Op, call));
}

graph::LazyTensor lower_normalization(const graph::LoweringContext& at,
                                      const NormalizationInfo& info) {
  const AxisSet axes = *at.operation.grouped_axes;
  if (!groups_fit_a_tile(at.builder, at.operand(0), axes)) return at.call();
  const auto configure_tile = [info, axes](const graph::Tile& tile) {
    const size_t count = tile.step.accesses.size();
    const TensorInfo x = tile.info(1);
    const TensorInfo weight = count > 2 ? tile.info_along(2, axes) : TensorInfo();
    const TensorInfo bias = count > 3 ? tile.info_along(3, axes) : TensorInfo();
    TensorInfo result = tile.info(0);
    return configured<CpuNormalizeKernel>(&x, count > 2 ? &weight : nullptr,
                                          count > 3 ? &bias : nullptr, &result, info);
  };
  return at.compute_needed([&](graph::LazyTensor& x, const TensorShape& part, const auto& home) {
    const graph::Access source = at.builder.keep(x);
    std::vector<graph::Access> accesses{{}, source};
    for (size_t index = 1; index < at.vertex.inputs.size(); ++index)
      accesses.push_back(at.on_group_axes(at.operand(index), axes));
    accesses[0] = at.builder.place_for(home, part, at.type(), source.strides);
    graph::KernelWork work{configure_tile};
    // Groups that run down columns leave it no choice.
    work.needs_strips = true;
    for (size_t axis = 0; axis < part.size(); ++axis) {
      if (contains(axes, axis) && source.strides[axis] == source.element_size())
        work.needs_strips = false;
    }
    at.builder.add_step({work, part, axes, accesses, 1});
    return at.builder.load(accesses[0], part);
  });
}

template <Normalization Op>
graph::Operation fuse(const Attributes& attributes, const std::vector<TensorDesc>& inputs,
                      const TensorDesc& /*result*/) {
  if (graph::is_any_empty(inputs)) return {};
  const NormalizationInfo info = info_from(Op, attributes);
  graph::Operation operation{
      [info](const graph::LoweringContext& at) { return lower_normalization(at, info); }};
  PerAxis<size_t> axes;
  group_axes(info, inputs[0].shape->size(), axes).throw_if_error();
  operation.grouped_axes = 0;
  for (const size_t axis : axes) *operation.grouped_axes |= AxisSet{1} << axis;
  operation.ordering_inputs = 1;
  return operation;
}

template <Normalization Op>
BuiltIn built_in() {
  constexpr unsigned kRoles = BuiltIn::kOptional | BuiltIn::kPromoted;
  BuiltIn op{
      kNames[static_cast<size_t>(Op)], {{"x"}}, {"axis"}, infer<Op>, configure<Op>, fuse<Op>};
  if (takes_weight(Op)) {
    op.inputs = {{"x", BuiltIn::kPromoted}, {"weight", kRoles}};
    op.attributes.push_back("eps");
  }
  if (takes_bias(Op)) op.inputs.push_back({"bias", kRoles});
  return op;
}

}  // namespace

std::vector<BuiltIn> normalization_ops() {
  return {
      built_in<Normalization::kSoftmax>(),
      built_in<Normalization::kLogSoftmax>(),
      built_in<Normalization::kLayerNorm>(),
      built_in<Normalization::kRmsNorm>(),
  };
}

}  // namespace lanewise
