#pragma once

#include "graph/graph.h"

namespace lanewise::python {

/// The same graph, with its large constants in the memory of equal ones that other graphs hold.
/// Each trace freezes what it captures, so a table would otherwise be kept once for each signature.
graph::Graph with_shared_constants(graph::Graph graph);

}  // namespace lanewise::python
