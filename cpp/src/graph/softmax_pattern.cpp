#include <optional>
#include <utility>

#include "graph/access.h"
#include "graph/operation.h"
#include "graph/passes.h"
#include "graph/rewrite.h"

namespace lanewise::graph {
namespace {

bool is_op(const Graph& graph, const Vertex& vertex, Op op) {
  const auto* apply = std::get_if<Apply>(&vertex.op);
  return apply != nullptr && apply->node.op().name == info_of(op).functor &&
         std::holds_alternative<ElementwiseInfo>(operation_of(graph, vertex));
}

/// The one axis along which a vertex's second input reduces its first, and is broadcast back.
std::optional<size_t> axis_reduced_by(const Graph& graph, const Vertex& vertex, Reduction op) {
  const Id x = vertex.inputs[0];
  Id total = vertex.inputs[1];
  const TensorDesc& kept = graph.desc(total);
  if (const auto* view = std::get_if<View>(&graph[total].op)) {
    total = graph[total].inputs[0];
    if (!is_reshape(view->selection, *graph.desc(total).shape)) return std::nullopt;
  }
  const Operation operation = operation_of(graph, graph[total]);
  const auto* info = std::get_if<ReductionInfo>(&operation);
  if (info == nullptr || info->op != op || graph[total].inputs[0] != x) return std::nullopt;
  const TensorDesc& whole = graph.desc(x);
  const AxisSet axes = *grouped_axes(operation, whole.shape->size());
  const bool lines_up = kept == whole.with_shape(collapsed(*whole.shape, axes)) ||
                        (whole.shape->size() == 1 && kept == whole.with_shape({}));
  if (!lines_up || __builtin_popcount(axes) != 1) return std::nullopt;
  return __builtin_ctz(axes);
}

std::vector<size_t> use_counts(const Graph& graph) {
  std::vector<size_t> counts(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    for (const Id input : graph[id].inputs) ++counts[input];
  }
  for (const Id output : graph.outputs()) ++counts[output];
  return counts;
}

struct Softmax {
  Id x;
  size_t axis;
};

std::optional<Softmax> softmax_ending_in(const Graph& graph, const Vertex& quotient) {
  const Vertex& exponential = graph[quotient.inputs[0]];
  if (!is_op(graph, exponential, Op::kExp)) return std::nullopt;
  const Vertex& shifted = graph[exponential.inputs[0]];
  if (!is_op(graph, shifted, Op::kSubtract) || shifted.desc != quotient.desc) return std::nullopt;
  const std::optional<size_t> axis = axis_reduced_by(graph, quotient, Reduction::kSum);
  if (!axis || axis != axis_reduced_by(graph, shifted, Reduction::kMax)) return std::nullopt;
  return Softmax{shifted.inputs[0], *axis};
}

}  // namespace

Graph recognize_softmax(const Graph& graph) {
  const std::vector<size_t> uses = use_counts(graph);
  return rewrite(graph, [&](Graph& copy, Id id, Vertex vertex) {
    const bool may_match = is_op(copy, vertex, Op::kDivide) && uses[graph[id].inputs[0]] == 2;
    const std::optional<Softmax> found = may_match ? softmax_ending_in(copy, vertex) : std::nullopt;
    if (!found) return copy.add(std::move(vertex));
    return copy.apply(built_in("Softmax", "axis", MakeValue(found->axis)), {found->x})[0];
  });
}

}  // namespace lanewise::graph
