#include "graph/passes/patterns.h"

#include "core/rules/elementwise_ops.h"
#include "graph/ir/access.h"
#include "graph/ir/operation.h"
#include "ops/common/attributes.h"

namespace lanewise::graph {
namespace {

bool is_op(const Graph& graph, const Vertex& vertex, Op op) {
  const auto* apply = std::get_if<Apply>(&vertex.op);
  if (apply == nullptr || apply->node.op().name != info_of(op).functor) return false;
  return operation_of(graph, vertex).is_elementwise;
}

/// What a value reduces along one axis, if it keeps that axis and the type.
struct Reduced {
  bool operator==(const Reduced& other) const { return x == other.x && axis == other.axis; }

  Id x;
  size_t axis;
};

std::optional<Reduced> reduced_by(const Graph& graph, Id total, const char* op) {
  const TensorDesc& kept = graph.desc(total);
  if (const auto* view = std::get_if<View>(&graph[total].op)) {
    total = graph[total].inputs[0];
    if (!is_reshape(view->selection, *graph.desc(total).shape)) return std::nullopt;
  }
  const Operation operation = operation_of(graph, graph[total]);
  if (!operation.reduces) return std::nullopt;
  const Attributes attributes(*std::get<Apply>(graph[total].op).node.primitive());
  if (attributes.op() != op || attributes.real("ddof", 0) != 0) return std::nullopt;
  const Id x = graph[total].inputs[0];
  const TensorDesc& whole = graph.desc(x);
  const AxisSet axes = *operation.grouped_axes;
  const bool lines_up = kept == whole.with_shape(collapsed(*whole.shape, axes)) ||
                        (whole.shape->size() == 1 && kept == whole.with_shape({}));
  if (!lines_up || __builtin_popcount(axes) != 1) return std::nullopt;
  return Reduced{x, static_cast<size_t>(__builtin_ctz(axes))};
}

/// For a vertex that combines a value with its own reduction.
std::optional<Reduced> relative_to(const Graph& graph, const Vertex& vertex, Op op,
                                   const char* reduction) {
  if (!is_op(graph, vertex, op)) return std::nullopt;
  const std::optional<Reduced> reduced = reduced_by(graph, vertex.inputs[1], reduction);
  return reduced && reduced->x == vertex.inputs[0] ? reduced : std::nullopt;
}

bool is_square_of(const Graph& graph, const Vertex& vertex, Id x) {
  if (is_op(graph, vertex, Op::kSquare)) return vertex.inputs[0] == x;
  if (is_op(graph, vertex, Op::kMultiply)) return vertex.inputs[0] == x && vertex.inputs[1] == x;
  return is_op(graph, vertex, Op::kPower) && vertex.inputs[0] == x &&
         scalar_in(graph.desc(vertex.inputs[1])) == 2.0;
}

bool is_variance(const Graph& graph, Id variance, const Reduced& of, Id deviations) {
  if (reduced_by(graph, variance, "Var") == of) return true;
  const std::optional<Reduced> squares = reduced_by(graph, variance, "Mean");
  return squares && squares->axis == of.axis && graph.desc(squares->x) == graph.desc(deviations) &&
         is_square_of(graph, graph[squares->x], deviations);
}

std::optional<WrittenLayerNorm> standardized(const Graph& graph, const Vertex& quotient) {
  if (!is_op(graph, quotient, Op::kDivide)) return std::nullopt;
  const Id deviations = quotient.inputs[0];
  const Vertex& root = graph[quotient.inputs[1]];
  const std::optional<Reduced> mean = relative_to(graph, graph[deviations], Op::kSubtract, "Mean");
  if (!mean || graph.desc(mean->x) != quotient.desc ||
      mean->axis + 1 != quotient.desc.shape->size())
    return std::nullopt;
  if (!is_op(graph, root, Op::kSqrt) || !is_op(graph, graph[root.inputs[0]], Op::kAdd))
    return std::nullopt;
  const std::vector<Id>& exprs = graph[root.inputs[0]].inputs;
  for (const size_t side : {0, 1}) {
    const Id epsilon = exprs[1 - side];
    if (count_of(*graph.desc(epsilon).shape) == 1 &&
        is_variance(graph, exprs[side], *mean, deviations))
      return WrittenLayerNorm{mean->x, epsilon, {}, {}};
  }
  return std::nullopt;
}

/// If a vertex applies `op` to a row and to a value like itself, moves to that value and gives the
/// row.
std::optional<Id> peel_row(const Graph& graph, const Vertex*& vertex, Op op) {
  if (!is_op(graph, *vertex, op) || vertex->desc.shape->empty()) return std::nullopt;
  const int64_t length = vertex->desc.shape->end()[-1];
  for (const size_t side : {1, 0}) {
    const Id row = vertex->inputs[side];
    const TensorDesc& desc = graph.desc(row);
    const bool is_row =
        !desc.shape->empty() && desc.shape->end()[-1] == length && count_of(*desc.shape) == length;
    if (!is_row || desc.data_type != vertex->desc.data_type ||
        graph.desc(vertex->inputs[1 - side]) != vertex->desc)
      continue;
    vertex = &graph[vertex->inputs[1 - side]];
    return row;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WrittenSoftmax> softmax_ending_in(const Graph& graph, const Vertex& vertex) {
  // The built-in would not round the steps.
  if (is_half(vertex.desc.data_type)) return std::nullopt;
  const std::optional<Reduced> sum = relative_to(graph, vertex, Op::kDivide, "Sum");
  if (!sum || !is_op(graph, graph[sum->x], Op::kExp)) return std::nullopt;
  const Vertex& shifted = graph[graph[sum->x].inputs[0]];
  const std::optional<Reduced> max = relative_to(graph, shifted, Op::kSubtract, "Max");
  if (!max || max->axis != sum->axis || shifted.desc != vertex.desc) return std::nullopt;
  return WrittenSoftmax{max->x, max->axis};
}

std::optional<WrittenLayerNorm> layer_norm_ending_in(const Graph& graph, const Vertex& vertex) {
  const DataType type = vertex.desc.data_type;
  if (type != DataType::F32 && type != DataType::F64) return std::nullopt;
  const Vertex* rest = &vertex;
  const std::optional<Id> bias = peel_row(graph, rest, Op::kAdd);
  const std::optional<Id> weight = peel_row(graph, rest, Op::kMultiply);
  const std::optional<WrittenLayerNorm> found = standardized(graph, *rest);
  if (!found) return std::nullopt;
  return WrittenLayerNorm{found->x, found->epsilon, weight, bias};
}

}  // namespace lanewise::graph
