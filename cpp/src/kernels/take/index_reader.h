#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/tensor/loop_plan.h"
#include "lanewise/cpu_info.h"
#include "lanewise/data_type.h"
#include "ukernels/copy/copy.h"

namespace lanewise {

/// Turns indices of any integer type and layout into positions along an axis, a block at a time.
///
/// The positions are a checked copy, so they stay in range whatever happens to the indices.
class IndexReader {
 public:
  static constexpr int64_t kBlock = 512;

  IndexReader(DataType type, int64_t extent, Isa isa);

  /// The positions of at most kBlock indices, until the next call. Throws Error for one that is out
  /// of range.
  const int64_t* read(const ukernels::Matrix& indices, int64_t rows, int64_t cols);

  struct Block {
    const int64_t* positions;
    int64_t count;
    /// In the plan's first operand, where the block is evenly spaced.
    const std::byte* first;
    /// Where the indices go on, if they are dense.
    const std::byte* next_indices;
  };

  /// Calls `visit(block)` until the indices, the last operand of a finished plan,
  /// are covered. Throws Error for an index that is out of range.
  template <class Visit>
  void for_each_block(const LoopPlan& plan, std::byte* const* origins, Visit visit) {
    const size_t k = plan.operand_count() - 1;
    const int64_t block_cols = std::min(plan.cols(), kBlock);
    const bool joins_rows = k == 0 || plan.row_stride(0) == plan.cols() * plan.col_stride(0);
    const int64_t block_rows = joins_rows ? kBlock / block_cols : 1;
    plan.for_each_tile(origins, [&](std::byte* const* corners) {
      for (int64_t row = 0; row < plan.rows(); row += block_rows) {
        for (int64_t col = 0; col < plan.cols(); col += block_cols) {
          const auto start = [&](size_t i) {
            return corners[i] + (row * plan.row_stride(i)) + (col * plan.col_stride(i));
          };
          const int64_t rows = std::min(block_rows, plan.rows() - row);
          const int64_t cols = std::min(block_cols, plan.cols() - col);
          read({start(k), plan.row_stride(k), plan.col_stride(k)}, rows, cols);
          visit(Block{positions_, rows * cols, start(0), start(k) + (cols * plan.col_stride(k))});
        }
      }
    });
  }

 private:
  [[noreturn]] void refuse(int64_t count) const;

  const DataType type_;
  const int64_t extent_;
  const Isa isa_;
  alignas(64) std::byte gathered_[kBlock * sizeof(int64_t)];
  alignas(64) int64_t positions_[kBlock];
};

}  // namespace lanewise
