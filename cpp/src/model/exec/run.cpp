#include "model/exec/run.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "core/tensor/view.h"

#include "core/rules/promotion.h"
#include "lanewise/run_primitive.h"
#include "model/lower/node_context.h"
#include "registry/dense.h"
#include "runtime/threads/scheduler_of.h"

namespace lanewise::model {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Slot new_slot(const TensorInfo& info) {
  Slot slot{nullptr, std::make_shared<Tensor>(info)};
  slot.tensor->allocate();
  return slot;
}

template <class T>
Slot scalar_slot(T value) {
  Slot slot = new_slot(TensorInfo({}, data_type_of<T>()));
  *slot.tensor->data<T>() = value;
  return slot;
}

/// The same elements, but no segment is planned for them.
Slot as_unknown(Slot slot) {
  if (!slot.known) return slot;
  return {nullptr, std::make_shared<Tensor>(dense_copy(*slot.values()))};
}

/// Of the nodes that share a pass, only one that gathers can fail as it runs.
uint32_t failing_origin(const Body& body, const std::vector<uint32_t>& origins) {
  const auto gathers = std::find_if(origins.begin(), origins.end(), [&body](uint32_t origin) {
    return body.nodes[origin].type().rfind("Gather", 0) == 0;
  });
  return gathers != origins.end() ? *gathers : origins.empty() ? 0 : origins[0];
}

/// A condition, or a count of iterations.
int64_t only_integer(const ModelNode& node, const Slot& slot) {
  if (slot.info().num_elements() != 1) {
    throw Error(invalid_value(kName, "in ", node.label(), ": expected one element, got shape ",
                              slot.info().tensor_shape()));
  }
  return elements_as<int64_t>(*constant_from(*slot.values()))[0];
}

/// What each iteration of a loop gave, along a new first axis.
Slot stacked(const ModelNode& node, const std::vector<Slot>& parts, const TensorDesc& declared,
             IScheduler& scheduler) {
  TensorDesc each = parts.empty() ? declared : TensorDesc(parts[0].info());
  // With no iteration, the file is all there is to go by.
  if (each.data_type == DataType::UNKNOWN) each.data_type = DataType::F32;
  if (!each.shape) each.shape.emplace();
  std::replace(each.shape->begin(), each.shape->end(), TensorDesc::kUnknown, int64_t{0});
  const TensorInfo part = each.to_info();
  Slot all = new_slot({joined({static_cast<int64_t>(parts.size())}, *each.shape), each.data_type});
  for (size_t index = 0; index < parts.size(); ++index) {
    if (const TensorDesc got(parts[index].info()); got != each) {
      throw Error(invalid_value(kName, "in ", node.label(), ": expected ", each,
                                " from every iteration, got ", got));
    }
    Tensor place = Tensor::wrap(origin_of(*all.tensor) + (index * part.total_size()), part);
    copy_tensor(*parts[index].values(), place, scheduler);
  }
  return all;
}

}  // namespace

std::array<uint64_t, 2> RandomKeys::next() {
  const uint64_t draw = draws_++;
  // From the system at each draw, so that the children of a `fork` differ.
  if (!seed_) {
    std::random_device system;
    return {std::uniform_int_distribution<uint64_t>()(system), draw};
  }
  std::seed_seq words{*seed_, *seed_ >> 32, draw, draw >> 32};
  uint32_t halves[2];
  words.generate(halves, halves + 2);
  return {(uint64_t{halves[0]} << 32) | halves[1], draw};
}

std::vector<Tensor> ModelRun::run(const std::vector<const ITensor*>& inputs) {
  std::vector<Slot> given;
  given.reserve(inputs.size());
  for (const ITensor* input : inputs) {
    const void* const origin = origin_of(*input);
    given.push_back({nullptr, std::make_shared<Tensor>(Tensor::wrap(origin, *input->info()))});
  }
  std::vector<Slot> results = run_body(executable_.network().main, std::move(given));
  std::vector<Tensor> outputs;
  outputs.reserve(results.size());
  for (Slot& result : results) {
    // Only the caller's inputs are read-only.
    const bool is_ours = result.tensor.use_count() == 1 && !result.tensor->is_read_only();
    outputs.push_back(is_ours && is_dense(*result.tensor)
                          ? std::move(*result.tensor)
                          : dense_copy(*result.values(), scheduler_of(host_.context)));
    result = {};
  }
  return outputs;
}

Slot ModelRun::slot_of(ValueId value) const {
  const Weight& weight = executable_.network().constants[value];
  if (!weight) return frame_.at(value);
  return {weight.view ? select_from(*weight.tensor, *weight.view) : weight.tensor, nullptr};
}

void ModelRun::drop_dead_values(const Body& body, size_t position) {
  for (auto entry = frame_.begin(); entry != frame_.end();) {
    const bool is_dead = executable_.lifetimes().is_dead(entry->first, body, position);
    entry = is_dead ? frame_.erase(entry) : std::next(entry);
  }
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds how deeply bodies nest.

std::vector<Slot> ModelRun::run_body(const Body& body, std::vector<Slot> inputs) {
  for (size_t index = 0; index < inputs.size(); ++index)
    frame_[body.inputs[index]] = std::move(inputs[index]);

  std::shared_ptr<const Segment> segment;
  for (size_t position = 0; position < body.nodes.size(); drop_dead_values(body, position)) {
    if (body.nodes[position].is_control()) {
      run_node(body.nodes[position++]);
      segment = nullptr;
      continue;
    }
    const std::vector<ValueId>& reads =
        segment ? segment->next_reads : executable_.reads_from(body, position);
    segment = executable_.segment_for(body, position, reads, frame_, host_.context);
    if (segment->plan) run_plan(body, segment);
    for (const auto& [value, constant] : segment->known) frame_[value] = {constant, nullptr};
    for (const auto& [value, same] : segment->aliases) frame_[value] = Slot(frame_.at(same));
    position = segment->end;
    if (segment->needed != kAbsent) {
      Slot& slot = frame_.at(segment->needed);
      slot = {constant_from(*slot.values()), nullptr};
    }
    if (segment->stops_at_custom) run_node(body.nodes[position++]);
  }

  std::vector<Slot> outputs;
  outputs.reserve(body.outputs.size());
  for (const ValueId output : body.outputs) outputs.push_back(slot_of(output));
  drop_dead_values(body, SIZE_MAX);
  return outputs;
}

void ModelRun::run_node(const ModelNode& node) {
  std::vector<Slot> results = node.kind == ModelNode::Kind::kIf     ? run_if(node)
                              : node.kind == ModelNode::Kind::kLoop ? run_loop(node)
                              : node.kind == ModelNode::Kind::kCall ? run_call(node)
                                                                    : run_custom(node);
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] != kAbsent) frame_[node.outputs[index]] = std::move(results[index]);
  }
}

std::vector<Slot> ModelRun::run_if(const ModelNode& node) {
  return run_body(node.bodies[only_integer(node, slot_of(node.inputs[0])) != 0 ? 0 : 1], {});
}

std::vector<Slot> ModelRun::run_call(const ModelNode& node) {
  std::vector<Slot> arguments;
  arguments.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) arguments.push_back(slot_of(input));
  std::vector<Slot> results =
      run_body(executable_.network().functions[node.callee], std::move(arguments));
  // Positions change at each token, and unlike shapes they need no plan of their own.
  for (Slot& result : results) {
    if (!is_integer(result.info().data_type()) || result.info().num_dimensions() > 1)
      result = as_unknown(std::move(result));
  }
  return results;
}

std::vector<Slot> ModelRun::run_loop(const ModelNode& node) {
  const Body& body = node.bodies[0];
  const int64_t most =
      node.input(0) != kAbsent ? only_integer(node, slot_of(node.inputs[0])) : INT64_MAX;
  const bool has_condition = node.input(1) != kAbsent;
  // The iteration's number, the condition, and what is carried from one iteration to the next.
  std::vector<Slot> state{{}, has_condition ? slot_of(node.inputs[1]) : scalar_slot(true)};
  for (size_t index = 2; index < node.inputs.size(); ++index)
    state.push_back(slot_of(node.inputs[index]));
  const size_t carried = state.size() - 1;
  std::vector<std::vector<Slot>> scans(body.outputs.size() - carried);

  for (int64_t iteration = 0; iteration < most; ++iteration) {
    if (has_condition && only_integer(node, state[1]) == 0) break;
    if (host_.poll) host_.poll();
    state[0] = scalar_slot(iteration);
    // Else a counter would make each iteration a new plan.
    for (Slot& slot : state) slot = as_unknown(std::move(slot));
    std::vector<Slot> results =
        run_body(body, std::exchange(state, std::vector<Slot>(carried + 1)));
    std::move(results.begin(), results.begin() + carried, state.begin() + 1);
    for (size_t index = 0; index < scans.size(); ++index)
      scans[index].push_back(std::move(results[carried + index]));
  }
  state.erase(state.begin(), state.begin() + 2);
  for (size_t index = 0; index < scans.size(); ++index) {
    state.push_back(
        stacked(node, scans[index], body.declared[carried + index], scheduler_of(host_.context)));
  }
  return state;
}

// NOLINTEND(misc-no-recursion)

std::vector<Slot> ModelRun::run_custom(const ModelNode& node) {
  const Clock::time_point start = Clock::now();
  std::vector<std::shared_ptr<const Tensor>> held;
  std::vector<const ITensor*> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs)
    inputs.push_back(held.emplace_back(slot_of(input).values()).get());
  std::vector<Slot> results;
  try {
    for (Tensor& result : run_primitive(*node.primitive, inputs, host_.context))
      results.push_back({nullptr, std::make_shared<Tensor>(std::move(result))});
    if (results.size() < node.outputs.size())
      expected("at most ", results.size(), " output(s), got more");
  } catch (const Error& error) {
    throw error_in(node, error);
  }
  if (host_.observer != nullptr) host_.observer->ran_node(node, seconds_since(start));
  return results;
}

void ModelRun::run_plan(const Body& body, const std::shared_ptr<const Segment>& segment) {
  const graph::Plan& plan = *segment->plan;
  std::array<uint64_t, 2> random_key{};
  detail::InlineVector<std::byte*, 16> tensors;
  for (const ValueId input : segment->inputs) {
    if (input == kAbsent) random_key = host_.random_keys.next();
    tensors.push_back(input == kAbsent ? reinterpret_cast<std::byte*>(random_key.data())
                                       : origin_of(*frame_.at(input).tensor));
  }
  for (size_t index = 0; index < segment->outputs.size(); ++index) {
    const Slot& slot = frame_[segment->outputs[index]] = new_slot(plan.outputs()[index]);
    tensors.push_back(origin_of(*slot.tensor));
  }
  Tensor workspace(TensorInfo({static_cast<int64_t>(plan.workspace_bytes())}, DataType::U8));
  if (plan.workspace_bytes() > 0) workspace.allocate();

  IScheduler& scheduler = scheduler_of(host_.context);
  for (size_t pass = 0; pass < plan.pass_count(); ++pass) {
    const auto start = host_.observer != nullptr ? Clock::now() : Clock::time_point();
    try {
      plan.run_pass(pass, tensors.begin(), reinterpret_cast<std::byte*>(workspace.buffer()),
                    scheduler);
    } catch (const Error& error) {
      throw error_in(body.nodes[failing_origin(body, plan.pass_info(pass).origins)], error);
    }
    if (host_.observer != nullptr)
      host_.observer->ran_pass(body, segment, pass, seconds_since(start));
  }
}

}  // namespace lanewise::model
