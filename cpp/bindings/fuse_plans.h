#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "fuse_signature.h"
#include "graph/graph.h"
#include "graph/plan.h"
#include "lanewise/cpu_info.h"

namespace lanewise::python {

using PlanPtr = std::shared_ptr<const graph::Plan>;

/// The custom operators that a trace found in the registry, by the provider and name it asked for.
using CustomOperators = std::map<std::pair<std::string, std::string>, OperatorPtr>;

/// A finished graph, with its plans for the layouts that it last ran on. Thread-safe.
class PlannedGraph {
 public:
  PlannedGraph(graph::Graph graph, std::vector<bool> are_scalars, CustomOperators operators)
      : graph_(std::move(graph)),
        are_scalars_(std::move(are_scalars)),
        operators_(std::move(operators)) {}

  /// Python holds one in a capsule, which is quicker to open than a pybind11 object.
  static py::object to_capsule(std::unique_ptr<PlannedGraph> graph);
  static PlannedGraph& in_capsule(py::handle capsule);

  size_t output_count() const { return graph_.outputs().size(); }
  const TensorDesc& output(size_t index) const { return graph_[graph_.outputs()[index]].desc; }
  /// Whether NumPy would give this output as a scalar.
  bool is_scalar(size_t index) const { return are_scalars_[index]; }
  /// Whether a custom operator in it has since been replaced.
  bool is_stale() const;

  /// `outs` is empty, or has for each output None or an array of its shape.
  PlanPtr plan_for(const StrideList& inputs, const ObjectList& outs);

 private:
  struct Layout {
    Isa isa;
    /// Those of the inputs, and then the index and the strides of each output that has an array.
    std::vector<int64_t> strides;
    PlanPtr plan;
  };

  PlanPtr find_plan(Isa isa, const StrideList& inputs, const StrideList& outputs);
  PlanPtr make_plan(const StrideList& inputs, const ObjectList& outs) const;
  void keep(Layout layout);

  const graph::Graph graph_;
  const std::vector<bool> are_scalars_;
  const CustomOperators operators_;
  /// Nothing under it calls Python, so no thread can hold it while `os.fork` runs.
  std::mutex mutex_;
  std::vector<Layout> layouts_;  // Most recently used first.
};

}  // namespace lanewise::python
