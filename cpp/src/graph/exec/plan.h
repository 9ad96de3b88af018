#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/internal.h"
#include "graph/ir/graph.h"
#include "lanewise/detail/cost.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor_info.h"

namespace lanewise::graph {

struct Compiled;

/// Words for some origins of vertices, which are sorted and distinct.
using SourceText = std::function<std::string(const std::vector<uint32_t>&)>;

/// A graph, fused into passes over memory for given strides and the ISA of the moment.
///
/// It is immutable, needs the graph no longer, and may be run by many threads at once.
class LANEWISE_INTERNAL Plan {
 public:
  /// Strides are in bytes. An output without any gets dense ones, in NumPy's order K.
  /// The plan acts as if it read all the inputs before it wrote any output.
  Plan(const Graph& graph, const std::vector<Strides>& inputs,
       const std::vector<std::optional<Strides>>& outputs,
       const std::vector<Overlap>& overlaps = {});
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  const std::vector<TensorInfo>& outputs() const { return outputs_; }
  /// For the values that one pass hands to a later one. Often 0.
  size_t workspace_bytes() const;
  /// Roughly the memory that the plan itself holds.
  size_t memory_bytes() const;
  const detail::Cost& cost() const;
  /// Whether it is done in a few microseconds, on the caller's thread.
  bool is_brief() const { return is_brief_; }

  /// `tensors` has the address of element (0, ..., 0) of each input and then of each output.
  /// Outputs share no bytes with each other, nor with inputs but for the overlaps given.
  /// The workspace is aligned to 64 bytes.
  void run(std::byte* const* tensors, std::byte* workspace, IScheduler& scheduler) const;

  /// For a host that watches each pass: a run is all of them, in order.
  size_t pass_count() const;
  void run_pass(size_t pass, std::byte* const* tensors, std::byte* workspace,
                IScheduler& scheduler) const;
  struct PassInfo {
    /// Of the vertices that it computes.
    std::vector<uint32_t> origins;
    /// What each step calls.
    std::vector<std::string> kernels;
    detail::Cost cost;
  };
  PassInfo pass_info(size_t pass) const;

  /// The passes, their steps and micro-kernels, and the temporaries, for people to read.
  /// The first line of each pass ends with what `sources` says of the operations that it computes.
  std::string explain(const SourceText& sources = {}) const;

 private:
  std::unique_ptr<const Compiled> compiled_;
  std::vector<TensorInfo> outputs_;
  bool is_brief_ = false;
};

}  // namespace lanewise::graph
