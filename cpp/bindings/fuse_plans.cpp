#include "fuse_plans.h"

#include <algorithm>
#include <optional>

#include "core/errors.h"

namespace lanewise::python {
namespace {

// A program seldom passes more than a few layouts, and a plan is remade in tens of microseconds.
constexpr size_t kMaxLayouts = 16;

constexpr const char* kCapsuleName = "PlannedGraph";

Strides strides_of(py::handle array) {
  return {PyArray_STRIDES(as_array(array)), static_cast<size_t>(PyArray_NDIM(as_array(array)))};
}

}  // namespace

py::object PlannedGraph::to_capsule(std::unique_ptr<PlannedGraph> graph) {
  py::object capsule = checked(PyCapsule_New(graph.get(), kCapsuleName, [](PyObject* self) {
    delete static_cast<PlannedGraph*>(PyCapsule_GetPointer(self, kCapsuleName));
  }));
  std::ignore = graph.release();
  return capsule;
}

PlannedGraph& PlannedGraph::in_capsule(py::handle capsule) {
  void* graph = PyCapsule_GetPointer(capsule.ptr(), kCapsuleName);
  if (graph == nullptr) throw py::error_already_set();
  return *static_cast<PlannedGraph*>(graph);
}

bool PlannedGraph::is_stale() const {
  return std::any_of(operators_.begin(), operators_.end(), [](const auto& entry) {
    return find_operator(entry.first.first, entry.first.second) != entry.second;
  });
}

PlanPtr PlannedGraph::plan_for(const StrideList& inputs, const ObjectList& outs) {
  StrideList outputs;
  for (size_t i = 0; i < outs.size(); ++i) {
    if (outs[i].is_none()) continue;
    outputs.push_back(static_cast<int64_t>(i));
    for (const int64_t stride : strides_of(outs[i])) outputs.push_back(stride);
  }
  const Isa isa = get_isa();
  if (PlanPtr plan = find_plan(isa, inputs, outputs)) return plan;

  PlanPtr plan = make_plan(inputs, outs);
  std::vector<int64_t> strides(inputs.begin(), inputs.end());
  strides.insert(strides.end(), outputs.begin(), outputs.end());
  // Another thread may have switched the ISA meanwhile.
  if (get_isa() == isa) keep({isa, std::move(strides), plan});
  return plan;
}

PlanPtr PlannedGraph::find_plan(Isa isa, const StrideList& inputs, const StrideList& outputs) {
  const std::scoped_lock lock(mutex_);
  for (auto layout = layouts_.begin(); layout != layouts_.end(); ++layout) {
    const std::vector<int64_t>& strides = layout->strides;
    if (layout->isa == isa && strides.size() == inputs.size() + outputs.size() &&
        std::equal(inputs.begin(), inputs.end(), strides.data()) &&
        std::equal(outputs.begin(), outputs.end(), strides.data() + inputs.size())) {
      std::rotate(layouts_.begin(), layout, layout + 1);
      return layouts_.front().plan;
    }
  }
  return nullptr;
}

PlanPtr PlannedGraph::make_plan(const StrideList& inputs, const ObjectList& outs) const {
  std::vector<Strides> input_strides;
  size_t next = 0;
  for (const graph::Id input : graph_.inputs()) {
    const size_t rank = graph_[input].desc.shape->size();
    if (next + rank > inputs.size())
      throw Error(runtime_error("fuse", "expected arguments that keep their shapes in a call"));
    input_strides.emplace_back(inputs.begin() + next, rank);
    next += rank;
  }
  std::vector<std::optional<Strides>> output_strides(output_count());
  for (size_t i = 0; i < outs.size(); ++i) {
    if (!outs[i].is_none()) output_strides[i] = strides_of(outs[i]);
  }
  return std::make_shared<const graph::Plan>(graph_, input_strides, output_strides);
}

void PlannedGraph::keep(Layout layout) {
  PlanPtr evicted;  // Dies after the lock, since it may hold a Python operator.
  const std::scoped_lock lock(mutex_);
  if (layouts_.size() == kMaxLayouts) {
    evicted = std::move(layouts_.back().plan);
    layouts_.pop_back();
  }
  layouts_.insert(layouts_.begin(), std::move(layout));
}

}  // namespace lanewise::python
