#pragma once

#include <vector>

#include "graph/ir/graph.h"
#include "graph/ir/schedule.h"

namespace lanewise::graph {

/// The steps that compute a graph, for inputs and outputs that are laid out so.
///
/// Values stay lazy for as long as they can. One is put in memory only if a reduction or a call
/// reads it, if it would be computed several times at some cost, or if a view of it would be too
/// long.
Schedule fuse(const Graph& graph, const std::vector<TensorInfo>& inputs,
              const std::vector<TensorInfo>& outputs, const std::vector<Overlap>& overlaps);

}  // namespace lanewise::graph
