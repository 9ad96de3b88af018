#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "core/tensor/quantization.h"
#include "graph/lower/builder.h"
#include "graph/lower/use_info.h"

namespace lanewise::graph {

/// The vertex that fusion has come to, and what it has made of those before.
struct LoweringContext {
  const TensorShape& shape() const { return *vertex.desc.shape; }
  DataType type() const { return storage_type(vertex.desc.data_type); }
  LazyTensor& operand(size_t index) const { return values[vertex.inputs[index]]; }
  ExprPool& exprs() const { return builder.exprs(); }

  /// A vector, as an operand that runs along one axis of this vertex.
  LazyTensor vector_along(LazyTensor& vector, size_t axis) const;
  /// Puts in memory a value that broadcasts to a group, by the positions of all the groups.
  Access on_group_axes(LazyTensor& value, AxisSet axes) const;

  using Compute = std::function<LazyTensor(LazyTensor& x, const TensorShape& result_shape,
                                           std::optional<Access> home)>;
  /// For an operation on groups: computes it on as much of its first operand as the needed results
  /// depend on.
  LazyTensor compute_needed(const Compute& compute) const;

  /// Runs its operator on whole tensors, and gives the first output.
  LazyTensor call() const;

  const Graph& graph;
  const Vertex& vertex;
  const Operation& operation;
  const UseInfo& use_info;
  Builder& builder;

  std::vector<LazyTensor>& values;
  /// To be filled if the vertex may have several.
  std::vector<LazyTensor>& outputs;
};

/// An operation that stays lazy, and combines this many inputs element by element.
inline Operation elementwise(size_t input_count,
                             std::function<LazyTensor(const LoweringContext&)> lower) {
  Operation operation{std::move(lower)};
  operation.is_elementwise = true;
  operation.ordering_inputs = input_count;
  return operation;
}

inline bool is_any_empty(const std::vector<TensorDesc>& descs) {
  return std::any_of(descs.begin(), descs.end(),
                     [](const TensorDesc& desc) { return count_of(*desc.shape) == 0; });
}

inline bool is_any_quantized(const std::vector<TensorDesc>& descs) {
  return std::any_of(descs.begin(), descs.end(),
                     [](const TensorDesc& desc) { return is_data_type_quantized(desc.data_type); });
}

}  // namespace lanewise::graph
