#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/tensor/loop_plan.h"
#include "kernels/take/index_reader.h"
#include "lanewise/cpu_info.h"

namespace lanewise {

/// A window of a take as two loops: one over the indices, and one over the slice of the table that
/// each of them picks.
class GatherLoop {
 public:
  /// The window holds an element.
  GatherLoop(const ITensorInfo& output, const ITensorInfo& table, const ITensorInfo& indices,
             size_t axis, const Window& window, Isa isa);

  /// `origins` are those of the output, the table and the indices. Throws Error on meeting an index
  /// out of range.
  void run(std::byte* const* origins) const;

 private:
  void copy_slices(const IndexReader::Block& block, std::byte* from, std::byte* to) const;
  void gather(const IndexReader::Block& block, std::byte* from, std::byte* to) const;

  Isa isa_;
  DataType index_type_;
  int64_t size_;
  int64_t extent_;
  int64_t stride_;           // Of the table, along its axis.
  int64_t offsets_[3] = {};  // From the origins to the window.
  bool has_rows_;            // Contiguous rows of the slice move as single elements.
  bool copies_slices_;
  bool is_dense_;
  // The output is the first operand of each.
  std::optional<LoopPlan> over_indices_;
  std::optional<LoopPlan> over_slice_;
};

}  // namespace lanewise
