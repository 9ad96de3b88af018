#pragma once

// Outputs that share bytes with inputs. Only the last steps of a schedule write them, and no step
// reads them.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "graph/ir/schedule.h"
#include "graph/lower/assignment.h"

namespace lanewise::graph {

/// A write that would change bytes that a read needs.
struct Hazard {
  /// Both have the same bytes at each position.
  bool is_exact = false;
  /// From the read's buffer to the write's. Nothing if the read may meet the write anywhere.
  std::optional<int64_t> offset;
};

/// Between an access that one step writes and one that a step reads, both tiled.
std::optional<Hazard> hazard_between(const std::vector<Buffer>& buffers, const Step& writer,
                                     size_t write, const Step& reader, size_t read);

/// Whether it copies an input's elements to where they already are.
bool changes_nothing(const std::vector<Buffer>& buffers, const ExprPool& exprs,
                     const Assignment& assignment);

/// Sends each write that would come before a read of its bytes to a temporary, and adds a last step
/// that copies it from there.
void postpone_early_writes(Schedule& schedule);

}  // namespace lanewise::graph
