#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/platform/thread_scratch.h"
#include "core/tensor/loop_plan.h"
#include "ukernels/block.h"
#include "ukernels/copy/copy.h"

namespace lanewise {

/// What a micro-kernel needs of the blocks that it is given. Masks have a bit per operand.
struct BlockNeeds {
  uint32_t outputs;
  uint32_t splats;    ///< The inputs that it can take as one element per row.
  int64_t short_row;  ///< Rows with fewer columns than this are worth joining at any cost.
  /// The bytes of each whole output, of which this loop may cover a part.
  size_t output_bytes = 0;
};

/// Feeds a micro-kernel the tiles of a finished plan, as blocks with contiguous rows.
///
/// Operands that lie that way already are used in place. The others are staged, a block at a time,
/// in scratch memory that fits L1. Short rows are joined into long ones, so that three
/// channels still fill whole vectors. Elements have at most 8 bytes.
class BlockLoop {
 public:
  BlockLoop(const LoopPlan& plan, const BlockNeeds& needs, Isa isa);

  /// Calls `compute(const ukernels::Block&)` until every element has been covered once.
  template <class Compute>
  void run(Compute compute) {
    plan_.for_each_tile([&](std::byte* const* corners) {
      for (int64_t row = 0; row < plan_.rows(); row += block_rows_) {
        for (int64_t col = 0; col < plan_.cols(); col += block_cols_) {
          compute(open_block(corners, row, col));
          if ((staged_ & needs_.outputs) != 0) write_back();
        }
      }
    });
    if (streams_) copies_.finish_streaming();
  }

 private:
  static constexpr int64_t kBufferBytes = 32 * 1024;

  /// Where an operand is staged, and what is there now.
  struct Stage {
    std::byte* buffer;
    std::byte* source;
    int64_t rows;
    int64_t cols;
  };

  bool should_join_rows() const;
  bool should_stream() const;
  bool is_usable_in_place(size_t operand) const;
  void choose_block_shape();
  ukernels::Block open_block(std::byte* const* corners, int64_t row, int64_t col);
  void stage(size_t operand, std::byte* source, int64_t rows, int64_t cols);
  ukernels::CopyTile staging_copy(size_t operand) const;
  void write_back() const;

  const LoopPlan& plan_;
  const BlockNeeds needs_;
  const ukernels::CopyTable& copies_;
  bool joins_rows_;
  bool streams_;
  uint32_t staged_ = 0;
  int64_t block_rows_;
  int64_t block_cols_;
  ukernels::Rows operands_[LoopPlan::kMaxOperands];
  Stage stages_[LoopPlan::kMaxOperands];
  std::optional<ThreadScratch> buffer_;
};

}  // namespace lanewise
