#include "fuse_constants.h"

#include <algorithm>
#include <mutex>
#include <variant>
#include <vector>

namespace lanewise::python {
namespace {

// Smaller ones weigh about as much as the rest of a trace.
constexpr size_t kBytesWorthSharing = size_t{16} << 10;

/// An equal value that is still in use, or else this one, which later calls may then find.
ValuePtr shared_value(const ValuePtr& value) {
  struct Pool {
    std::mutex mutex;  // Nothing under it calls Python, so `os.fork` never finds it held.
    std::vector<ValuePtr::weak_type> values;
  };
  static Pool& pool = *new Pool();  // Never destroyed: daemon threads may trace during exit.
  const std::scoped_lock lock(pool.mutex);
  auto& values = pool.values;
  values.erase(std::remove_if(values.begin(), values.end(), [](auto& v) { return v.expired(); }),
               values.end());
  for (const auto& known : values) {
    if (ValuePtr held = known.lock(); held && *held == *value) return held;
  }
  values.emplace_back(value);
  return value;
}

bool is_large_constant(const graph::Vertex& vertex) {
  const auto* constant = std::get_if<graph::Constant>(&vertex.op);
  return constant != nullptr &&
         constant->tensor->as_tensor().info()->total_size() >= kBytesWorthSharing;
}

}  // namespace

graph::Graph with_shared_constants(graph::Graph graph) {
  graph::Id first = 0;
  while (first < graph.size() && !is_large_constant(graph[first])) ++first;
  if (first == graph.size()) return graph;

  graph::Graph copy;
  for (graph::Id id = 0; id < graph.size(); ++id) {
    graph::Vertex vertex = graph[id];
    if (is_large_constant(vertex)) {
      ValuePtr& value = std::get<graph::Constant>(vertex.op).tensor;
      value = shared_value(value);
      vertex.desc.value = &value->as_tensor();
    }
    copy.add(std::move(vertex));
  }
  copy.set_outputs(graph.outputs());
  return copy;
}

}  // namespace lanewise::python
