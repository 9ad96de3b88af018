#pragma once

// Each of these gives a new graph that computes the same outputs from the same inputs.

#include "core/internal.h"
#include "graph/ir/graph.h"

namespace lanewise::graph {

/// Adds explicit casts of an operator's inputs to their common type.
Graph promote_inputs(const Graph& graph);
/// Evaluates what depends on constants alone, unless that takes more memory than they do.
Graph fold_constants(const Graph& graph);
Graph merge_equal_values(const Graph& graph);
/// A softmax that is written out becomes the built-in, unless its exponentials have another use.
Graph recognize_softmax(const Graph& graph);

/// All of the above, without the values that are left unused: what a Plan is best made from.
LANEWISE_INTERNAL Graph simplify(const Graph& graph);

}  // namespace lanewise::graph
