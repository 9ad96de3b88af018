#include "graph/ir/operation.h"

#include "kernels/elementwise/program.h"
#include "ops/common/built_in.h"

namespace lanewise::graph {

std::optional<double> scalar_in(const TensorDesc& desc) {
  if (desc.value == nullptr || desc.value->info()->num_elements() != 1) return std::nullopt;
  return read_scalar(reinterpret_cast<const std::byte*>(desc.value->buffer()), desc.data_type);
}

Operation operation_of(const Graph& graph, const Vertex& vertex) {
  const auto* apply = std::get_if<Apply>(&vertex.op);
  const BuiltIn* built_in = apply != nullptr ? apply->node.op().built_in.get() : nullptr;
  if (built_in == nullptr) return {};
  if (!built_in->fuse) {
    Operation call;
    call.ordering_inputs = (built_in->traits & BuiltIn::kKeepsLayout) != 0 ? 1 : 0;
    call.traits = built_in->traits;
    return call;
  }
  return built_in->fuse(Attributes(*apply->node.primitive()), graph.descs_of(vertex.inputs),
                        vertex.desc);
}

std::optional<size_t> input_passed_on(const Graph& graph, const Vertex& vertex) {
  const auto is_everything = [&](const Selection& selection) {
    const TensorShape& base = *graph.desc(vertex.inputs[0]).shape;
    return selection.shape == base && is_reshape(selection, base);
  };
  const auto* view = std::get_if<View>(&vertex.op);
  const auto* update = std::get_if<Update>(&vertex.op);
  if (update != nullptr && is_everything(update->selection)) return 1;
  if (view != nullptr && is_everything(view->selection)) return 0;
  return std::nullopt;
}

Box box_to_compute(const Operation& operation, const TensorShape& input, const Box& result) {
  Box box = whole_box(input);
  const std::optional<AxisSet> axes = operation.grouped_axes;
  if (!axes) return box;
  const bool keeps_axes = result.size() == input.size();
  for (size_t axis = 0, kept = 0; axis < input.size(); ++axis) {
    if (!contains(*axes, axis)) box[axis] = result[keeps_axes ? axis : kept++];
  }
  return box;
}

}  // namespace lanewise::graph
