#pragma once

#include <utility>
#include <vector>

#include "graph/graph.h"

namespace lanewise::graph {

/// Copies a graph through `add(copy, id, vertex)`, which is given each vertex with its inputs
/// renumbered, and returns the value that stands for it.
template <class Add>
Graph rewrite(const Graph& graph, Add add) {
  Graph copy;
  std::vector<Id> renumbered(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    Vertex vertex = graph[id];
    for (Id& input : vertex.inputs) input = renumbered[input];
    renumbered[id] = add(copy, id, std::move(vertex));
  }
  std::vector<Id> outputs = graph.outputs();
  for (Id& output : outputs) output = renumbered[output];
  copy.set_outputs(std::move(outputs));
  return copy;
}

/// A primitive that no other provider's can shadow.
inline Primitive built_in(const char* name, const char* attribute, const ValuePtr& value) {
  Primitive primitive(name);
  primitive.set_provider(kBuiltInProvider);
  primitive.AddAttr(attribute, value);
  return primitive;
}

}  // namespace lanewise::graph
