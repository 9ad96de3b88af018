
#include "core/errors.h"
#include "kernels/reduce/cpu_reduction_kernel.h"
#include "ops/common/built_in.h"
#include "ops/reduction_lowering.h"

namespace lanewise {
namespace {

constexpr int kReductionCount = static_cast<int>(Reduction::kAll) + 1;

std::string name_of(Reduction reduction) {
  std::string name = to_string(reduction);
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name;
}

ReductionInfo info_from(Reduction reduction, const Attributes& attributes) {
  ReductionInfo info(reduction);
  info.axes = attributes.integers("axis");
  info.keepdims = attributes.flag("keepdims", false);
  info.dtype = attributes.data_type("dtype", DataType::UNKNOWN);
  info.ddof = attributes.real("ddof", 0);
  return info;
}

Status infer(Reduction reduction, Inference& op) {
  const ReductionInfo info = info_from(reduction, op);
  DataType type = DataType::UNKNOWN;
  LANEWISE_RETURN_ON_ERROR(reduction_type(info, op.input(0).data_type, type));
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(reduction_shape(info, op.shape(0), shape));
  op.add_output({shape, type});
  return {};
}

graph::Operation fuse(const ReductionInfo& info, const std::vector<TensorDesc>& inputs) {
  // The kernel treats empty inputs in ways of its own.
  if (graph::is_any_empty(inputs)) return {};
  graph::Operation operation{
      [info](const graph::LoweringContext& at) { return lower_reduction(at, info); }};
  reduced_axes(info, inputs[0].shape->size(), operation.grouped_axes.emplace()).throw_if_error();
  operation.reduces = true;
  operation.ordering_inputs = gives_index(info.op) ? 0 : 1;
  return operation;
}

BuiltIn built_in(Reduction reduction) {
  BuiltIn op{name_of(reduction),
             {{"x"}},
             {"axis", "keepdims"},
             [=](Inference& inference) { return infer(reduction, inference); },
             [=](const Configuration& call) {
               return configured<CpuReductionKernel>(call.input(0), call.output(0),
                                                     info_from(reduction, call));
             },
             [=](const Attributes& attributes, const auto& inputs, const TensorDesc& /*result*/) {
               return fuse(info_from(reduction, attributes), inputs);
             }};
  if (takes_dtype(reduction)) op.attributes.push_back("dtype");
  if (takes_ddof(reduction)) op.attributes.push_back("ddof");
  return op;
}

}  // namespace

std::vector<BuiltIn> reduction_ops() {
  std::vector<BuiltIn> ops;
  ops.reserve(kReductionCount);
  for (int number = 0; number < kReductionCount; ++number) {
    ops.push_back(built_in(static_cast<Reduction>(number)));
  }
  return ops;
}

}  // namespace lanewise
