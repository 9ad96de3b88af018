#pragma once

// The order of axes in memory. An order is given as strides, of which only the ranking matters.

#include <vector>

#include "graph/ir/graph.h"
#include "lanewise/tensor_info.h"

namespace lanewise::graph {

/// NumPy's order K for a result of these tensors, which broadcast to it.
Strides order_following(const TensorShape& shape, const std::vector<TensorInfo>& tensors);

/// C order, but for axis 1, which is innermost.
Strides channels_last(const TensorShape& shape);

/// In C order if `order` is empty.
TensorInfo dense_info(const TensorShape& shape, DataType type, const Strides& order);

/// The axes from the innermost to the outermost.
PerAxis<size_t> axes_inside_out(const TensorShape& shape, const Strides& order);

/// The order that NumPy would give each value of a graph, for inputs with these strides.
LANEWISE_INTERNAL std::vector<Strides> orders_in_numpy(const Graph& graph,
                                                       const std::vector<Strides>& inputs);

}  // namespace lanewise::graph
