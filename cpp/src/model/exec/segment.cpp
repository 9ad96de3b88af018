#include "model/exec/segment.h"

#include <algorithm>

#include "model/lower/node_context.h"

namespace lanewise::model {

Lifetimes::Lifetimes(const Network& network) : network_(network), lives_(network.value_count()) {
  const auto add = [this](const Body& body) {
    const auto read_until = [&](ValueId value, size_t end) {
      if (lives_[value].body == &body) lives_[value].end = end;
    };
    for (const ValueId input : body.inputs) lives_[input] = {&body};
    for (size_t position = 0; position < body.nodes.size(); ++position) {
      for_each_read(body.nodes[position], [&](ValueId value) { read_until(value, position + 1); });
      for (const ValueId output : body.nodes[position].outputs) {
        if (output != kAbsent) lives_[output] = {&body, position + 1};
      }
    }
    for (const ValueId output : body.outputs) read_until(output, SIZE_MAX);
  };
  for_each_body(network.main, add);
  std::for_each(network.functions.begin(), network.functions.end(), add);
}

std::vector<ValueId> Lifetimes::reads_from(const Body& body, size_t position) const {
  std::vector<ValueId> reads;
  for (size_t next = position; next < body.nodes.size() && !body.nodes[next].is_control(); ++next) {
    for_each_read(body.nodes[next], [&](ValueId value) {
      const Life& life = lives_[value];
      if (!network_.is_constant(value) && (life.body != &body || life.begin <= position))
        reads.push_back(value);
    });
  }
  std::sort(reads.begin(), reads.end());
  reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
  return reads;
}

Segment::Segment(const Network& network, const Lifetimes& lifetimes, const Body& body, size_t begin,
                 const Frame& frame, IRuntimeContext* context)
    : end(begin) {
  const auto is_control = [](const ModelNode& node) { return node.is_control(); };
  const size_t last =
      std::find_if(body.nodes.begin() + begin, body.nodes.end(), is_control) - body.nodes.begin();
  Emitter emit(context, 2 * (last - begin));
  std::unordered_map<ValueId, Symbol> symbols;
  std::vector<Strides> input_strides;
  const std::function<Symbol(ValueId)> value_of = [&](ValueId value) {
    Symbol& symbol = symbols[value];
    if (symbol) return symbol;
    if (network.is_constant(value)) return symbol = emit.constant(network.constants[value]);
    const Slot& slot = frame.at(value);
    if (slot.known) return symbol = emit.constant(slot.known);
    inputs.push_back(value);
    input_strides.push_back(slot.info().strides_in_bytes());
    return symbol = emit.input(slot.info().tensor_shape(), slot.info().data_type());
  };

  for (; end < last; ++end) {
    const ModelNode& node = body.nodes[end];
    emit.set_origin(end);
    try {
      const Symbols results = NodeContext::lower(emit, node, value_of);
      for (size_t index = 0; index < results.size(); ++index) {
        if (results[index]) symbols[node.outputs[index]] = results[index];
      }
    } catch (const NeedsElements& need) {
      needed = need.value;
      next_reads = lifetimes.reads_from(body, end);
      break;
    } catch (const Error& error) {
      stops_at_custom = error.status().error_code() == ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME;
      if (!stops_at_custom) throw error_in(node, error);
      next_reads = lifetimes.reads_from(body, end + 1);
      break;
    }
  }

  Symbols results;
  std::vector<std::optional<Strides>> output_strides;
  for (size_t position = begin; position < end; ++position) {
    for (const ValueId value : body.nodes[position].outputs) {
      if (value == kAbsent || lifetimes.is_dead(value, body, end)) continue;
      const Symbol symbol = symbols[value];
      const auto is_same = [&](ValueId other) { return symbols[other] == symbol; };
      const bool is_final = &body == &network.main &&
                            std::count(body.outputs.begin(), body.outputs.end(), value) != 0;
      if (symbol.constant()) {
        known.emplace_back(value, symbol.constant());
      } else if (const auto input = std::find_if(inputs.begin(), inputs.end(), is_same);
                 input != inputs.end()) {
        aliases.emplace_back(value, *input);
      } else {
        outputs.push_back(value);
        results.push_back(symbol);
        output_strides.emplace_back();
        if (is_final)
          output_strides.back() = TensorInfo(symbol.shape(), symbol.type()).strides_in_bytes();
      }
    }
  }
  if (results.empty()) return;
  if (const std::optional<size_t> place = emit.random_input()) {
    inputs.insert(inputs.begin() + *place, kAbsent);
    input_strides.insert(input_strides.begin() + *place, Strides{sizeof(uint64_t)});
  }
  plan = std::make_unique<graph::Plan>(emit.finish(results), input_strides, output_strides);
}

size_t Segment::memory_bytes() const {
  constexpr size_t kBytesPerValue = 64;
  size_t bytes = sizeof(Segment) + (plan ? plan->memory_bytes() : 0);
  bytes += kBytesPerValue * (inputs.size() + outputs.size() + aliases.size() + next_reads.size());
  for (const auto& [value, constant] : known)
    bytes += (2 * sizeof(graph::ConstantTensor)) + constant->info().total_size();
  return bytes;
}

}  // namespace lanewise::model
