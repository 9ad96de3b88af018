#include "graph/ir/layouts.h"

#include <algorithm>

#include "core/tensor/result_order.h"
#include "graph/ir/access.h"
#include "graph/ir/operation.h"
#include "ops/common/built_in.h"

namespace lanewise::graph {
namespace {

TensorInfo bytes_in_order(const TensorShape& shape, const Strides& order) {
  TensorInfo info;
  info.init(shape, DataType::U8, order);
  return info;
}

/// The iterator orders all the input's axes, and the result has those that are kept.
Strides without_reduced_axes(AxisSet axes, bool keeps_axes, const TensorShape& shape,
                             const Strides& order) {
  const Strides dense = dense_info(shape, DataType::U8, order).strides_in_bytes();
  Strides kept;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    if (keeps_axes || !contains(axes, axis)) kept.push_back(dense[axis]);
  }
  return kept;
}

Strides order_of(const Graph& graph, const Vertex& vertex, const std::vector<Strides>& orders) {
  const TensorShape& shape = *vertex.desc.shape;
  const Strides c_order = everything(shape).strides;
  if (vertex.inputs.empty() || count_of(shape) == 0) return c_order;
  const Strides& first = orders[vertex.inputs[0]];
  const TensorShape& first_shape = *graph.desc(vertex.inputs[0]).shape;
  if (const auto* view = std::get_if<View>(&vertex.op)) {
    const auto map = axis_map_of(view->selection, first_shape);
    return map ? Access{0, DataType::U8, 0, first}.through(*map).strides : c_order;
  }
  const Operation operation = operation_of(graph, vertex);
  if ((operation.traits & BuiltIn::kChannelsLast) != 0) return channels_last(shape);
  if (operation.ordering_inputs > 0) {
    if (operation.reduces)
      return without_reduced_axes(*operation.grouped_axes, shape.size() == first.size(),
                                  first_shape, first);
    std::vector<TensorInfo> inputs;
    for (size_t i = 0; i < operation.ordering_inputs; ++i) {
      const Id input = vertex.inputs[i];
      inputs.push_back(bytes_in_order(*graph.desc(input).shape, orders[input]));
    }
    return order_following(shape, inputs);
  }
  const bool follows_first =
      std::holds_alternative<Update>(vertex.op) || std::holds_alternative<Reinterpret>(vertex.op);
  return follows_first && first_shape == shape ? first : c_order;
}

}  // namespace

Strides order_following(const TensorShape& shape, const std::vector<TensorInfo>& tensors) {
  std::vector<const ITensorInfo*> infos;
  infos.reserve(tensors.size());
  for (const TensorInfo& tensor : tensors) infos.push_back(&tensor);
  return strides_following(shape, 1, infos.data(), infos.size());
}

Strides channels_last(const TensorShape& shape) {
  TensorShape moved = shape;
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  Strides order = everything(moved).strides;
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

TensorInfo dense_info(const TensorShape& shape, DataType type, const Strides& order) {
  TensorInfo info(shape, type);
  if (order.empty()) return info;
  const TensorInfo model = bytes_in_order(shape, order);
  const ITensorInfo* const models[] = {&model};
  info.init(shape, type, strides_following(shape, info.element_size(), models, 1));
  return info;
}

PerAxis<size_t> axes_inside_out(const TensorShape& shape, const Strides& order) {
  return axes_by_stride(dense_info(shape, DataType::U8, order).strides_in_bytes());
}

std::vector<Strides> orders_in_numpy(const Graph& graph, const std::vector<Strides>& inputs) {
  std::vector<Strides> orders;
  orders.reserve(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    const auto* input = std::get_if<Input>(&graph[id].op);
    orders.push_back(input != nullptr ? inputs[input->index] : order_of(graph, graph[id], orders));
  }
  return orders;
}

}  // namespace lanewise::graph
