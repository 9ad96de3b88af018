#pragma once

// Each of these gives a new graph that computes the same outputs from the same inputs.

#include "core/internal.h"
#include "graph/ir/graph.h"

namespace lanewise::graph {

/// Adds explicit casts of an operator's inputs to their common type.
Graph promote_inputs(const Graph& graph);
/// Does that, folds constants, merges equal values, finds softmaxes that are written out, and drops
/// what is left unused. A Plan is best made from its result.
LANEWISE_INTERNAL Graph simplify(const Graph& graph);

}  // namespace lanewise::graph
