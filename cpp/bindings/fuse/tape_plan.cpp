#include "fuse/tape_plan.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "fuse/rules.h"
#include "fuse/support/owned_array.h"
#include "gil.h"
#include "graph/lower/channels.h"
#include "graph/passes/simplify.h"
#include "lanewise/cpu_info.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

// Room for some hundreds of plans.
constexpr size_t kPlanCacheBytes = size_t{16} << 20;

Cache<graph::Plan>& plan_cache() {
  static auto& cache = *new Cache<graph::Plan>(kPlanCacheBytes);
  return cache;
}

bool is_within_a_pixel(int64_t distance, const Layout& layout) {
  return std::abs(distance) < graph::kMostChannels * layout.element_size();
}

bool lie_side_by_side(const Region& a, const Region& b) {
  const int64_t distance = a.origin - b.origin;
  return is_within_a_pixel(distance, a.layout) && distance % a.layout.element_size() == 0 &&
         a.begin < b.end && b.begin < a.end && a.layout.is_shaped_like(b.layout);
}

/// Copies a fragment's graph into another, and adds its outputs to `values`.
void splice(const graph::Graph& fragment, Key::Reader& inputs, graph::Graph& graph,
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

/// Lets NumPy multiply matrices. No bytecode runs, so no signal handler can stop a plan midway.
class MatmulHost final : public graph::Host {
 public:
  void call(size_t /*function*/, const std::vector<const ITensor*>& inputs,
            const std::vector<ITensor*>& outputs) override {
    const WithGil gil;
    const py::object context = checked(PyContext_Copy(tracer().quiet_context.ptr()));
    call_python(context.attr("run"), tracer().matmul, borrow(*inputs[0]), borrow(*inputs[1]),
                borrow(*outputs[0]));
  }

 private:
  static py::object borrow(const ITensor& tensor) {
    const ITensorInfo& info = *tensor.info();
    return array_on(tensor.buffer(), info, dtype_for(info.data_type()), py::none());
  }
};

}  // namespace

TapePlan::TapePlan(Tape& tape, std::vector<TapeOutput> outputs)
    : tape_(tape), outputs_(std::move(outputs)) {
  gather_inputs();
  find_overlaps();
  for (const auto& [region, value] : tape.writes)
    outputs_.push_back({value, &region.layout, region.origin});

  const Isa isa = get_isa();
  Key& key = tape.code;
  key.add(Tape::Instruction::kEnd, isa, outputs_.size());
  for (const TapeOutput& output : outputs_) {
    key.add(output.value);
    key.add_layout(*output.layout);
  }
  for (size_t read = 0; read < tape.reads.size(); ++read) {
    const size_t input = input_of_read_[read];
    key.add(input, tape.reads[read].region.origin - inputs_[input].origin);
  }
  for (const graph::Overlap& each : overlaps_)
    key.add(each.input, each.output, each.offset.value_or(INT64_MAX));

  plan_ = plan_cache().find(key);
  if (plan_) return;
  plan_ = make_plan();
  // Another thread may have switched the ISA meanwhile.
  if (get_isa() == isa) plan_cache().add(key, plan_, plan_->memory_bytes());
}

void TapePlan::gather_inputs() {
  inputs_.reserve(tape_.reads.size());
  input_of_read_.reserve(tape_.reads.size());
  for (const auto& [region, value] : tape_.reads) {
    const auto input = std::find_if(inputs_.begin(), inputs_.end(), [&, &own = region](auto& each) {
      return lie_side_by_side(tape_.reads[each.first_read].region, own);
    });
    input_of_read_.push_back(input - inputs_.begin());
    if (input == inputs_.end()) {
      inputs_.push_back({input_of_read_.size() - 1, region.origin, 0});
      continue;
    }
    const Region& first = tape_.reads[input->first_read].region;
    const std::byte* begin = input->bytes > 0 ? input->origin : first.begin;
    const std::byte* const end =
        std::max(input->bytes > 0 ? begin + input->bytes : first.end, region.end);
    begin = std::min(begin, region.begin);
    *input = {input->first_read, const_cast<std::byte*>(begin), end - begin};
  }
}

void TapePlan::find_overlaps() {
  for (size_t write = 0; write < tape_.writes.size(); ++write) {
    const Region& target = tape_.writes[write].region;
    const size_t output = outputs_.size() + write;
    for (size_t read = 0; read < tape_.reads.size(); ++read) {
      const size_t input = input_of_read_[read];
      const auto is_known = [&](const graph::Overlap& each) {
        return each.input == input && each.output == output;
      };
      const Region& source = tape_.reads[read].region;
      if (!source.may_overlap(target) || std::any_of(overlaps_.begin(), overlaps_.end(), is_known))
        continue;
      overlaps_.push_back({input, output, std::nullopt});
      if (is_within_a_pixel(target.origin - source.origin, target.layout))
        overlaps_.back().offset = target.origin - inputs_[input].origin;
    }
  }
}

graph::Graph TapePlan::make_graph() const {
  graph::Graph graph;
  for (const Input& input : inputs_) {
    const Layout& layout = tape_.reads[input.first_read].region.layout;
    graph.input(input.bytes > 0 ? TensorShape{input.bytes / layout.element_size()} : layout.shape,
                layout.type);
  }

  std::vector<graph::Id> values;
  size_t read = 0;
  uint32_t call = 0;
  for (Key::Reader code(tape_.code);;) {
    const auto next_value = [&] { return values[code.number()]; };
    const auto next_type = [&] { return static_cast<DataType>(code.number()); };
    switch (static_cast<Tape::Instruction>(code.number())) {
      case Tape::Instruction::kRead: {
        const auto input = static_cast<graph::Id>(input_of_read_[read]);
        Layout layout = code.layout();
        layout.offset = tape_.reads[read++].region.origin - inputs_[input].origin;
        values.push_back(inputs_[input].bytes > 0 ? graph.view(input, layout.selection()) : input);
        break;
      }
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
  for (const Input& input : inputs_) {
    const Layout& layout = tape_.reads[input.first_read].region.layout;
    input_strides.push_back(input.bytes > 0 ? Strides{layout.element_size()} : layout.strides);
  }
  input_strides.resize(inputs_.size() + tape_.numbers.size());
  std::vector<std::optional<Strides>> output_strides;
  output_strides.reserve(outputs_.size());
  for (const TapeOutput& output : outputs_) output_strides.emplace_back(output.layout->strides);
  return std::make_shared<const graph::Plan>(graph::simplify(make_graph()), input_strides,
                                             output_strides, overlaps_);
}

void TapePlan::run() const {
  InlineList<std::byte*, 32> tensors;
  for (const Input& input : inputs_) tensors.push_back(input.origin);
  for (Number& number : tape_.numbers) tensors.push_back(number.bytes);
  for (const TapeOutput& output : outputs_) tensors.push_back(output.origin);
  py::object workspace;
  if (const auto bytes = static_cast<int64_t>(plan_->workspace_bytes()); bytes > 0)
    workspace = owned_array({DataType::U8, {bytes}, {1}});
  std::byte* const scratch = workspace ? first_element(workspace) : nullptr;

  MatmulHost host;
  const auto work = [&] { plan_->run(tensors.begin(), scratch, default_scheduler(), &host); };
  plan_->is_brief() ? work() : without_gil(work);
}

void TapePlan::clear_cache() { plan_cache().clear(); }

}  // namespace lanewise::python
