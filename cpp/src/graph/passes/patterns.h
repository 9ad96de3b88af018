#pragma once

// Operators that users write out step by step, and that have a single loop of their own.

#include <cstddef>
#include <optional>

#include "graph/ir/graph.h"

namespace lanewise::graph {

/// `e / e.sum(axis)`, where `e` is `exp(x - x.max(axis))`.
struct WrittenSoftmax {
  Id x;
  size_t axis;
};

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias` along the last axis, all in float32 or
/// all in float64.
struct WrittenLayerNorm {
  Id x;
  /// Of one element.
  Id epsilon;
  std::optional<Id> weight;
  std::optional<Id> bias;
};

std::optional<WrittenSoftmax> softmax_ending_in(const Graph& graph, const Vertex& vertex);
std::optional<WrittenLayerNorm> layer_norm_ending_in(const Graph& graph, const Vertex& vertex);

}  // namespace lanewise::graph
