#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/exec/plan_cache.h"
#include "graph/exec/region.h"

namespace lanewise::graph {

/// Makes a plan's inputs and overlaps of the memory that one run reads and writes.
///
/// Reads that lie side by side, as channels do, are views of one input, since the planner can then
/// load them together. Any other distance between regions may change from run to run.
class LANEWISE_INTERNAL Aliasing {
 public:
  struct Input {
    Layout layout() const;

    const Region* first_read;
    std::byte* origin;
    /// If it is a range of memory that several reads share. Else it is the one read.
    int64_t bytes;
  };

  /// All reads come first, and outlive it.
  void add_read(const Region& read);
  void add_write(const Region& write, size_t output);
  /// All of this that a plan depends on, but for the regions' layouts.
  void add_to(Key& key) const;

  /// Adds the inputs to a new graph, and gives the value of each read.
  std::vector<Id> add_inputs(Graph& graph) const;
  const detail::InlineVector<Input, 16>& inputs() const { return inputs_; }
  const std::vector<Overlap>& overlaps() const { return overlaps_; }

 private:
  struct Read {
    const Region* region;
    size_t input;
  };

  detail::InlineVector<Input, 16> inputs_;
  detail::InlineVector<Read, 16> reads_;
  std::vector<Overlap> overlaps_;
};

}  // namespace lanewise::graph
