#pragma once

// A body runs as a few segments. One ends where a shape depends on data, and before control flow.

#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/exec/plan.h"
#include "model/ir/constants.h"
#include "model/ir/network.h"

namespace lanewise::model {

/// A value during a run.
struct Slot {
  const ITensorInfo& info() const { return known ? known->info() : *tensor->info(); }
  /// Hold on to this for as long as you read it.
  std::shared_ptr<const Tensor> values() const { return known ? known->values() : tensor; }

  /// One of these is null. Segments are lowered for the elements of a known value.
  ConstantPtr known;
  std::shared_ptr<Tensor> tensor;
};

/// The values that are live between segments, apart from the network's constants.
using Frame = std::unordered_map<ValueId, Slot>;

/// Where each value of a network is made and last read, as positions in its own body.
class Lifetimes {
 public:
  explicit Lifetimes(const Network& network);

  /// Whether a value is of this body, and is not read from `position` on.
  bool is_dead(ValueId value, const Body& body, size_t position) const {
    return lives_[value].body == &body && lives_[value].end <= position;
  }
  /// What the nodes from `position` to the next control node read, apart from constants and from
  /// what they make themselves.
  std::vector<ValueId> reads_from(const Body& body, size_t position) const;

 private:
  struct Life {
    const Body* body = nullptr;
    /// After the node that makes it, and after the last that reads it.
    size_t begin = 0;
    size_t end = 0;
  };

  const Network& network_;
  std::vector<Life> lives_;
};

/// Some nodes of a body, planned for what a frame holds: its layouts, and its known elements.
struct Segment {
  Segment(const Network& network, const Lifetimes& lifetimes, const Body& body, size_t begin,
          const Frame& frame, IRuntimeContext* context);

  size_t memory_bytes() const;

  /// The position of the first node that it leaves.
  size_t end;
  /// Null if nothing is left to compute. The origin of a vertex is the position of its node.
  std::unique_ptr<const graph::Plan> plan;
  /// Of the plan. kAbsent stands for the random key.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Its other results: those that were worked out, and those that are another value.
  std::vector<std::pair<ValueId, ConstantPtr>> known;
  std::vector<std::pair<ValueId, ValueId>> aliases;

  /// The value whose elements the node at `end` needs, if any.
  ValueId needed = kAbsent;
  /// Whether that node is a custom one whose shapes depend on data, which runs on its own.
  bool stops_at_custom = false;
  /// In either case, what the next segment is planned for.
  std::vector<ValueId> next_reads;
};

}  // namespace lanewise::model
