#include "model/passes/fold_constants.h"

#include <algorithm>
#include <unordered_set>

#include "core/platform/pinned_isa.h"
#include "graph/exec/plan.h"
#include "model/lower/node_context.h"
#include "runtime/threads/scheduler_of.h"

namespace lanewise::model {
namespace {

// A result may be this large whatever its inputs are, or else four times as large as they, as
// dequantized weights are.
constexpr double kFreeBytes = 1 << 20;
// All the folding together may take this much memory, and this much time as Cost counts it, for
// each byte of the constants and of an allowance.
constexpr double kAllowanceBytes = 16 << 20;
constexpr double kMemoryPerByte = 5;
constexpr double kTimePerByte = 200;

/// A view takes no more than its base does.
double stored_bytes(Symbol x) {
  int64_t count = x.count();
  for (; x.selection() != nullptr; x = x.operand(0)) count = std::min(count, x.operand(0).count());
  return static_cast<double>(count) * static_cast<double>(data_size_from_type(x.type()));
}

/// A kernel may copy or pack such a view as soon as it is configured.
bool is_large_broadcast(Symbol x) {
  const double bytes =
      static_cast<double>(x.count()) * static_cast<double>(data_size_from_type(x.type()));
  return bytes > std::max(kFreeBytes, 2 * stored_bytes(x));
}

/// Whether a few bytes of the file can make its lowering large, with tables or with many steps.
bool is_costly_to_lower(const ModelNode& node) {
  const std::string& type = node.type();
  if (type != "Resize" && type != "Upsample")
    return type == "STFT" || type == "GridSample" || type == "LSTM" || type == "GRU";
  const Attributes attributes(*node.primitive);
  return attributes.text("mode", "nearest") == "nearest" ||
         attributes.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
}

/// Roughly what any other lowering keeps for an operand: its steps, and an index along each axis.
double lowering_bytes(Symbol x) {
  constexpr int64_t kLongestIndex = 4096;
  double bytes = x.weight() ? 256 : 2048;
  for (const int64_t extent : x.shape())
    bytes += static_cast<double>(std::min(extent, kLongestIndex) * sizeof(int64_t));
  return bytes;
}

double total_bytes(const Network& network) {
  std::unordered_set<const graph::ConstantTensor*> seen;
  double bytes = 0;
  for (const Weight& weight : network.constants) {
    if (weight && seen.insert(weight.tensor.get()).second)
      bytes += static_cast<double>(weight.tensor->info().total_size());
  }
  return bytes;
}

class ConstantFolder {
 public:
  ConstantFolder(Network& network, IRuntimeContext* context)
      : network_(network), emit_(context), symbols_(network.value_count()) {}

  void run() {
    const double budget = total_bytes(network_) + kAllowanceBytes;
    for_each_body(network_.main, [&](const Body& body) {
      for (const ModelNode& node : body.nodes) {
        if (lowering_bytes_ < kMemoryPerByte * budget) lower(node);
      }
    });
    const bool has_evaluated = evaluate(pending_results(), budget);
    const auto is_replaced = [&](ValueId value) {
      return value == kAbsent || network_.is_constant(value) || (has_evaluated && symbols_[value]);
    };
    for_each_body(network_.main, [&](Body& body) {
      const auto is_folded = [&](const ModelNode& node) {
        return is_lowered(node) &&
               std::all_of(node.outputs.begin(), node.outputs.end(), is_replaced);
      };
      body.nodes.erase(std::remove_if(body.nodes.begin(), body.nodes.end(), is_folded),
                       body.nodes.end());
    });
  }

 private:
  bool is_lowered(const ModelNode& node) const {
    return std::any_of(node.outputs.begin(), node.outputs.end(),
                       [this](ValueId value) { return value != kAbsent && symbols_[value]; });
  }

  void lower(const ModelNode& node) {
    const auto is_constant = [this](ValueId value) {
      return value == kAbsent || symbols_[value] || network_.is_constant(value);
    };
    if (node.kind != ModelNode::Kind::kPure ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), is_constant))
      return;
    const auto value_of = [this](ValueId value) {
      Symbol& symbol = symbols_[value];
      return symbol ? symbol : symbol = emit_.constant(network_.constants[value]);
    };
    Symbols results;
    try {
      const auto is_large = [&](ValueId value) {
        return value != kAbsent && is_large_broadcast(value_of(value));
      };
      if (is_costly_to_lower(node) || std::any_of(node.inputs.begin(), node.inputs.end(), is_large))
        return;
      for (const ValueId input : node.inputs)
        lowering_bytes_ += input != kAbsent ? lowering_bytes(value_of(input)) : 0;
      results = NodeContext::lower(emit_, node, value_of);
    } catch (const NeedsElements&) {
      return;
    } catch (const Error&) {
      return;
    }
    double given = 0;
    double made = 0;
    for (const ValueId input : node.inputs)
      given += input != kAbsent ? stored_bytes(value_of(input)) : 0;
    for (const Symbol result : results) {
      if (!result) continue;
      made += stored_bytes(result);
      lowering_bytes_ += lowering_bytes(result);
    }
    if (made > std::max(kFreeBytes, 4 * given)) return;
    const bool are_all_known = std::all_of(
        results.begin(), results.end(), [](Symbol result) { return !result || result.weight(); });
    for (size_t index = 0; index < results.size(); ++index) {
      if (!results[index]) continue;
      symbols_[node.outputs[index]] = results[index];
      if (are_all_known) network_.constants[node.outputs[index]] = results[index].weight();
    }
  }

  /// The values that are yet to be computed, and that something else reads.
  std::vector<ValueId> pending_results() const {
    std::vector<bool> is_read(network_.value_count());
    for_each_body(network_.main, [&](const Body& body) {
      for (const ValueId output : body.outputs) is_read[output] = true;
      for (const ModelNode& node : body.nodes) {
        if (is_lowered(node)) continue;
        for (const ValueId input : node.inputs) {
          if (input != kAbsent) is_read[input] = true;
        }
      }
    });
    std::vector<ValueId> pending;
    for (ValueId value = 0; value < is_read.size(); ++value) {
      if (is_read[value] && symbols_[value] && !network_.is_constant(value))
        pending.push_back(value);
    }
    return pending;
  }

  /// All in one plan. False if that would take too much, or fails.
  bool evaluate(const std::vector<ValueId>& values, double budget) try {
    if (values.empty()) return true;
    Symbols results;
    std::vector<std::optional<Strides>> strides;
    double bytes = 0;
    for (const ValueId value : values) {
      const TensorInfo dense(results.emplace_back(symbols_[value]).shape(), symbols_[value].type());
      strides.emplace_back(dense.strides_in_bytes());
      bytes += static_cast<double>(dense.total_size());
    }
    if (bytes > kMemoryPerByte * budget) return false;
    const graph::Plan plan(emit_.finish(results), {}, strides);
    if (bytes + static_cast<double>(plan.workspace_bytes()) > kMemoryPerByte * budget ||
        plan.cost().time() > kTimePerByte * budget)
      return false;

    std::vector<ConstantPtr> constants;
    std::vector<std::byte*> places;
    for (const Symbol result : results) {
      constants.push_back(
          make_constant(result.shape(), result.type(),
                        [&places](std::byte* memory) { places.push_back(memory); }));
    }
    plan.run(places.data(), allocate_weights(plan.workspace_bytes()).get(),
             scheduler_of(emit_.context()));
    for (size_t index = 0; index < values.size(); ++index)
      network_.constants[values[index]] = {constants[index]};
    return true;
  } catch (const Error&) {
    return false;
  }

  Network& network_;
  Emitter emit_;
  /// Of the constants so far, whether they are known or are yet to be computed.
  Symbols symbols_;
  double lowering_bytes_ = 0;
};

}  // namespace

void fold_constants(Network& network, IRuntimeContext* context) {
  const PinnedIsa pinned(get_isa());
  ConstantFolder(network, context).run();
}

}  // namespace lanewise::model
