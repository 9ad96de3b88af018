#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "core/rules/reduction_rules.h"
#include "graph/ir/boxes.h"
#include "graph/ir/graph.h"

namespace lanewise::graph {

struct LazyTensor;
struct LoweringContext;

/// What fusion knows of a primitive. Its family says so, in BuiltIn::fuse.
struct Operation {
  /// Gives the value of its vertex. Null if it runs on whole tensors, or is no primitive at all.
  std::function<LazyTensor(const LoweringContext&)> lower;
  /// Whether each element of the result comes from the same position of the broadcast inputs.
  bool is_elementwise = false;
  /// If its results need whole groups of its first input, and only their own: the groups' axes.
  std::optional<AxisSet> grouped_axes = std::nullopt;
  /// Whether a group has one result, rather than one for each element.
  bool reduces = false;
  /// The result's axes are in the memory order of this many of its first inputs, or else in C
  /// order.
  size_t ordering_inputs = 0;
  /// For one that runs on whole tensors: its BuiltIn::Trait bits.
  unsigned traits = 0;
};

/// The value of a constant with one element.
std::optional<double> scalar_in(const TensorDesc& desc);

Operation operation_of(const Graph& graph, const Vertex& vertex);

/// Which input has exactly the elements of a vertex that is not a primitive, if any does.
std::optional<size_t> input_passed_on(const Graph& graph, const Vertex& vertex);

/// The box of its first input that an operation needs, to give this box of its result.
Box box_to_compute(const Operation& operation, const TensorShape& input, const Box& result);

}  // namespace lanewise::graph
