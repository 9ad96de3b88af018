#include "graph/exec/plan.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "graph/exec/compiled.h"
#include "graph/ir/layouts.h"
#include "graph/lower/fusion.h"
#include "graph/schedule/arena.h"
#include "graph/schedule/grouping.h"
#include "kernels/common/checks.h"

namespace lanewise::graph {
namespace {

TensorInfo with_strides(const TensorDesc& desc, const Strides& strides) {
  TensorInfo info;
  info.init(*desc.shape, desc.data_type, strides);
  return info;
}

/// Gives each buffer its location, and the temporaries that cross passes their share of the
/// workspace.
void locate_buffers(Compiled& plan) {
  const std::vector<Buffer>& buffers = plan.schedule.buffers;
  std::vector<std::optional<LiveRange>> live_ranges(buffers.size());
  std::vector<bool> is_tiled(buffers.size(), true);
  std::vector<bool> has_tiled_user(buffers.size());
  for (size_t pass = 0; pass < plan.tilings.size(); ++pass) {
    for (const size_t place : plan.tilings[pass].steps) {
      const Step& step = plan.schedule.steps[place];
      for (const Access& access : step.accesses) {
        std::optional<LiveRange>& live_range = live_ranges[access.buffer];
        if (!live_range)
          live_range = LiveRange{buffers[access.buffer].info.total_size(), pass, pass};
        live_range->last = pass;
        if (step.is_tiled()) has_tiled_user[access.buffer] = true;
        if (!step.is_tiled() || live_range->first != pass) is_tiled[access.buffer] = false;
      }
    }
  }

  plan.locations.resize(buffers.size());
  std::vector<LiveRange*> in_workspace;
  for (size_t id = 0; id < buffers.size(); ++id) {
    Location& location = plan.locations[id];
    if (buffers[id].kind == Buffer::Kind::kConstant) {
      location.space = Location::Space::kConstant;
      // A call may need only a packed form, so it sees to its own.
      if (has_tiled_user[id])
        location.constant = origin_of(*plan.constants.emplace_back(buffers[id].constant->values()));
    } else if (buffers[id].kind != Buffer::Kind::kTemporary) {
      location = {Location::Space::kTensor, id};
    } else if (is_tiled[id]) {
      location.space = Location::Space::kTile;
    } else if (live_ranges[id]) {
      in_workspace.push_back(&*live_ranges[id]);
    }
  }
  plan.workspace_bytes = place_live_ranges(in_workspace);
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (plan.locations[id].space == Location::Space::kWorkspace && live_ranges[id])
      plan.locations[id].index = live_ranges[id]->offset;
  }
}

}  // namespace

Plan::Plan(const Graph& graph, const std::vector<Strides>& inputs,
           const std::vector<std::optional<Strides>>& outputs,
           const std::vector<Overlap>& overlaps) {
  if (inputs.size() != graph.inputs().size() || outputs.size() != graph.outputs().size()) {
    throw Error(invalid_value(kName, "expected strides for ", graph.inputs().size(),
                              " input(s) and ", graph.outputs().size(), " output(s), got ",
                              inputs.size(), " and ", outputs.size()));
  }
  for (const Overlap& overlap : overlaps) {
    if (overlap.input < inputs.size() && overlap.output < outputs.size()) continue;
    throw Error(invalid_value(kName, "expected an overlap of an input below ", inputs.size(),
                              " and an output below ", outputs.size(), ", got ", overlap.input,
                              " and ", overlap.output));
  }
  std::vector<TensorInfo> input_infos;
  input_infos.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    input_infos.push_back(with_strides(graph.desc(graph.inputs()[i]), inputs[i]));
  const bool has_all_strides =
      std::find(outputs.begin(), outputs.end(), std::nullopt) == outputs.end();
  const std::vector<Strides> orders =
      has_all_strides ? std::vector<Strides>() : orders_in_numpy(graph, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Id id = graph.outputs()[i];
    const TensorDesc& desc = graph.desc(id);
    const TensorInfo& info =
        outputs_.emplace_back(outputs[i] ? with_strides(desc, *outputs[i])
                                         : dense_info(*desc.shape, desc.data_type, orders[id]));
    check_output(kName, "out", &info, *desc.shape, info).throw_if_error();
  }

  auto plan = std::make_unique<Compiled>();
  plan->input_count = inputs.size();
  plan->schedule = fuse(graph, input_infos, outputs_, overlaps);
  plan->tilings = group_into_passes(plan->schedule);
  locate_buffers(*plan);
  for (const Tiling& tiling : plan->tilings) {
    const Step& first = plan->schedule.steps[tiling.steps[0]];
    plan->passes.push_back(first.is_tiled()
                               ? make_tiled_pass(plan->schedule, tiling, plan->locations)
                               : make_call_pass(plan->schedule, first, plan->locations));
  }

  for (const auto& pass : plan->passes) plan->cost += pass->cost();
  is_brief_ = plan->cost.is_brief();
  compiled_ = std::move(plan);
}

Plan::~Plan() = default;

size_t Plan::workspace_bytes() const { return compiled_->workspace_bytes; }

size_t Plan::memory_bytes() const {
  const Schedule& schedule = compiled_->schedule;
  size_t bytes = sizeof(Plan) + sizeof(Compiled) + (outputs_.size() * sizeof(TensorInfo));
  for (const Buffer& buffer : schedule.buffers) {
    bytes += sizeof(Buffer) + sizeof(Location);
    if (buffer.constant && !buffer.constant->is_large_weight()) bytes += buffer.info.total_size();
  }
  for (const Step& step : schedule.steps) {
    bytes += sizeof(Step) + (step.accesses.size() * sizeof(Access));
    if (std::holds_alternative<MapWork>(step.work)) bytes += sizeof(Program);
  }
  for (const auto& pass : compiled_->passes) bytes += pass->memory_bytes();
  return bytes;
}

void Plan::run(std::byte* const* tensors, std::byte* workspace, IScheduler& scheduler) const {
  const Run run{tensors, workspace, scheduler};
  for (const auto& pass : compiled_->passes) pass->run(run);
}

const Cost& Plan::cost() const { return compiled_->cost; }

size_t Plan::pass_count() const { return compiled_->passes.size(); }

void Plan::run_pass(size_t pass, std::byte* const* tensors, std::byte* workspace,
                    IScheduler& scheduler) const {
  compiled_->passes[pass]->run({tensors, workspace, scheduler});
}

Plan::PassInfo Plan::pass_info(size_t pass) const {
  const Pass& it = *compiled_->passes[pass];
  const std::vector<std::string> lines = it.describe();
  return {origins_of(compiled_->schedule, compiled_->tilings[pass]),
          {lines.begin() + 1, lines.end()},
          it.cost()};
}

std::string Plan::explain(const SourceText& sources) const {
  return graph::explain(*compiled_, sources);
}

}  // namespace lanewise::graph
