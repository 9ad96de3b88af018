#include "fuse/tape_plan.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "fuse/rules.h"
#include "fuse/support/owned_array.h"
#include "gil.h"
#include "graph/passes/simplify.h"
#include "lanewise/cpu_info.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

// Room for some hundreds of plans.
constexpr size_t kPlanCacheBytes = size_t{16} << 20;

graph::PlanCache& plan_cache() {
  static auto& cache = *new graph::PlanCache(kPlanCacheBytes);
  return cache;
}

/// Copies a fragment's graph into another, and adds its outputs to `values`.
void splice(const graph::Graph& fragment, graph::Key::Reader& inputs, graph::Graph& graph,
            std::vector<graph::Id>& values) {
  std::vector<graph::Id> ids;
  ids.reserve(fragment.size());
  for (graph::Id id = 0; id < fragment.size(); ++id) {
    if (std::holds_alternative<graph::Input>(fragment[id].op)) {
      ids.push_back(values[inputs.number()]);
      continue;
    }
    graph::Vertex vertex = fragment[id];
    for (graph::Id& input : vertex.inputs) input = ids[input];
    ids.push_back(graph.add(std::move(vertex)));
  }
  for (const graph::Id output : fragment.outputs()) values.push_back(ids[output]);
}

}  // namespace

TapePlan::TapePlan(Tape& tape, std::vector<TapeOutput> outputs)
    : tape_(tape), outputs_(std::move(outputs)) {
  for (const auto& [region, value] : tape.reads) aliasing_.add_read(region);
  for (const auto& [region, value] : tape.writes) {
    aliasing_.add_write(region, outputs_.size());
    outputs_.push_back({value, &region.layout, region.origin});
  }
  graph::Key& key = tape.code;
  key.add(Tape::Instruction::kEnd, outputs_.size());
  for (const TapeOutput& output : outputs_) {
    key.add(output.value);
    key.add_layout(*output.layout);
  }
  aliasing_.add_to(key);
  plan_ = plan_cache().plan_for(key, [this] { return make_plan(); });
}

graph::Graph TapePlan::make_graph() const {
  graph::Graph graph;
  const std::vector<graph::Id> reads = aliasing_.add_inputs(graph);
  std::vector<graph::Id> values;
  size_t read = 0;
  uint32_t call = 0;
  for (graph::Key::Reader code(tape_.code);;) {
    const auto next_value = [&] { return values[code.number()]; };
    const auto next_type = [&] { return static_cast<DataType>(code.number()); };
    switch (static_cast<Tape::Instruction>(code.number())) {
      case Tape::Instruction::kRead:
        code.layout();
        values.push_back(reads[read++]);
        break;
      case Tape::Instruction::kNumber:
        values.push_back(graph.input({}, next_type()));
        break;
      case Tape::Instruction::kCall:
        code.number();  // The serial.
        graph.set_origin(call);
        splice(tape_.calls[call++]->graph, code, graph, values);
        break;
      case Tape::Instruction::kView: {
        const graph::Id base = next_value();
        values.push_back(graph.view(base, code.layout().selection()));
        break;
      }
      case Tape::Instruction::kUpdate: {
        const graph::Id base = next_value();
        const graph::Id part = next_value();
        values.push_back(graph.update(base, part, code.layout().selection()));
        break;
      }
      case Tape::Instruction::kReinterpret: {
        const graph::Id value = next_value();
        values.push_back(graph.reinterpret(value, next_type()));
        break;
      }
      case Tape::Instruction::kEnd: {
        std::vector<graph::Id> results;
        results.reserve(outputs_.size());
        for (const TapeOutput& output : outputs_) results.push_back(values[output.value]);
        graph.set_outputs(std::move(results));
        return graph;
      }
    }
  }
}

std::shared_ptr<const graph::Plan> TapePlan::make_plan() const {
  std::vector<Strides> input_strides;
  for (const auto& input : aliasing_.inputs()) input_strides.push_back(input.layout().strides);
  input_strides.resize(input_strides.size() + tape_.numbers.size());
  std::vector<std::optional<Strides>> output_strides;
  output_strides.reserve(outputs_.size());
  for (const TapeOutput& output : outputs_) output_strides.emplace_back(output.layout->strides);
  return std::make_shared<const graph::Plan>(graph::simplify(make_graph()), input_strides,
                                             output_strides, aliasing_.overlaps());
}

void TapePlan::run() const {
  detail::InlineVector<std::byte*, 32> tensors;
  for (const auto& input : aliasing_.inputs()) tensors.push_back(input.origin);
  for (Number& number : tape_.numbers) tensors.push_back(number.bytes);
  for (const TapeOutput& output : outputs_) tensors.push_back(output.origin);
  py::object workspace;
  if (const auto bytes = static_cast<int64_t>(plan_->workspace_bytes()); bytes > 0)
    workspace = owned_array({DataType::U8, {bytes}, {1}});
  std::byte* const scratch = workspace ? first_element(workspace) : nullptr;

  const auto work = [&] { plan_->run(tensors.begin(), scratch, default_scheduler()); };
  plan_->is_brief() ? work() : without_gil(work);
}

void TapePlan::clear_cache() { plan_cache().clear(); }

}  // namespace lanewise::python
