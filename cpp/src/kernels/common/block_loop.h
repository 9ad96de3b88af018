#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/platform/thread_scratch.h"
#include "core/tensor/loop_plan.h"
#include "kernels/common/cpu_kernel.h"
#include "ukernels/block.h"
#include "ukernels/copy/copy.h"

namespace lanewise {

/// The largest block of a tile that is computed at once.
struct BlockShape {
  int64_t rows;
  int64_t cols;
};

/// What is the same for all the blocks of a loop. Each mask has a bit per operand.
struct BlockLayout {
  uint32_t splats = 0;      ///< They have one element for each row.
  uint32_t scalars = 0;     ///< Those of them that have one for the whole block.
  uint32_t streamed = 0;    ///< Outputs that may bypass the caches.
  uint32_t prefetched = 0;  ///< Inputs that are beyond the caches.
};

/// Operands with the same `buffer` lie in one, and their offsets give their distance.
struct BufferOffset {
  size_t buffer;
  int64_t offset;
};

/// What a micro-kernel needs of the blocks that it is given. Masks have a bit per operand.
struct BlockNeeds {
  uint32_t inputs;
  uint32_t outputs;
  uint32_t splats;         ///< The operands that it can take as one element per row.
  uint32_t large_outputs;  ///< Those that would not stay in the caches.
  int64_t short_row;       ///< Rows with fewer columns than this are worth joining at any cost.
  /// One for each operand, or null if none are known to be neighbours.
  const BufferOffset* locations = nullptr;
};

/// Cuts the tiles of a finished plan into blocks with contiguous rows, and shares them among
/// threads.
///
/// Operands that lie that way already are used in place. The others are staged, a block at a time,
/// in scratch memory that fits L1. Short rows are joined into long ones that way, and the channels
/// of a pixel move together. Staged elements have at most 8 bytes.
class BlockLoop {
 public:
  /// Its blocks suit one call of a micro-kernel each. The plan must outlive it.
  BlockLoop(const LoopPlan& plan, const BlockNeeds& needs, Isa isa);

  BlockLayout layout() const;

  /// Calls `compute(const ukernels::Block&)` until every element has been covered once.
  template <class Compute>
  void run(const KernelCall& call, const Cost& cost, Compute compute) const {
    if (!is_one_block_ || call.splitter != nullptr) return run_blocks(call, cost, compute);
    ukernels::Rows operands[LoopPlan::kMaxOperands];
    for (size_t k = 0; k < plan_.operand_count(); ++k)
      operands[k] = {call.origins[k], plan_.row_stride(k), plan_.col_stride(k) == 0};
    compute(ukernels::Block{block_.rows, block_.cols, operands});
  }
  /// The same by `on_block(corners, staged, rows, cols, streams)`. It is given the block's first
  /// element in each operand, and the memory where staged ones lie.
  template <class OnBlock>
  void run_by_corners(const KernelCall& call, const Cost& cost, const OnBlock& on_block) const {
    const bool streams = streamed_ != 0 && !writes_in_place(call.origins);
    const auto run_part = [=, origins = call.origins](const LoopPlan::Part& part) {
      const ThreadScratch scratch(staged_bytes_);
      std::byte* bases[LoopPlan::kMaxOperands];
      Held held[LoopPlan::kMaxOperands];
      std::fill_n(held, transfers_.size(), Held{});
      plan_.for_each_tile(origins, part, [&](std::byte* const* corners) {
        for (int64_t row = 0; row < part.rows; row += block_.rows) {
          const int64_t rows = std::min(block_.rows, part.rows - row);
          for (int64_t col = 0; col < part.cols; col += block_.cols) {
            const int64_t cols = std::min(block_.cols, part.cols - col);
            for (size_t k = 0; k < plan_.operand_count(); ++k)
              bases[k] = corners[k] + ((row * plan_.row_stride(k)) + (col * plan_.col_stride(k)));

            if (staged_ != 0) read(bases, scratch.data(), rows, cols, held);
            on_block(bases, scratch.data(), rows, cols, streams);
            if (staged_ != 0) write(bases, scratch.data(), rows, cols);
          }
        }
      });
      if (streams) copies_.finish_streaming();
    };
    if (call.splitter == nullptr) return run_part(plan_.whole());
    const auto run_window = [run_part](const Window& window) { run_part(part_for(window)); };
    split(*call.splitter, cost, run_window);
  }

  /// Appends a name for each transfer of inputs, or of outputs.
  void describe(bool outputs, std::vector<std::string>& names) const;

 private:
  static constexpr size_t kMaxChannels = 4;

  /// Moves one operand, or several that lie side by side, each to or from a plane of its own.
  struct Transfer {
    uint8_t operands[kMaxChannels];
    uint8_t channels;
    bool is_output;
    bool moves_rows;  ///< A row is short and contiguous, and moves as one element.
    int64_t element_size;
    int64_t step;  ///< From one of those elements to the next.
    int64_t plane_bytes;
  };

  /// What a run has staged of one transfer, so that a broadcast input is staged only once.
  struct Held {
    const std::byte* source;
    int64_t rows;
    int64_t cols;
  };

  template <class Compute>
  [[gnu::noinline]] void run_blocks(const KernelCall& call, const Cost& cost,
                                    Compute compute) const {
    const auto on_block = [this, compute](std::byte* const* bases, std::byte* staged, int64_t rows,
                                          int64_t cols, bool streams) {
      ukernels::Rows operands[LoopPlan::kMaxOperands];
      for (size_t k = 0; k < plan_.operand_count(); ++k) {
        operands[k] = has(staged_, k)
                          ? ukernels::Rows{staged + offsets_[k], staged_row_bytes(k), false}
                          : ukernels::Rows{bases[k], plan_.row_stride(k), plan_.col_stride(k) == 0,
                                           streams && has(streamed_, k)};
      }
      compute(joins_rows_ ? ukernels::Block{1, rows * cols, operands}
                          : ukernels::Block{rows, cols, operands});
    };
    run_by_corners(call, cost, on_block);
  }

  bool should_join_rows(const BlockNeeds& needs) const;
  void add_transfers(const BlockNeeds& needs);
  void add_transfer(const BlockNeeds& needs, size_t operand);
  BlockShape choose_block(int64_t widest) const;
  void lay_out_staging();
  /// Whether a staged operand needs more than one row.
  bool stages_rows(size_t operand) const {
    return joins_rows_ || plan_.rows() == 1 || plan_.row_stride(operand) != 0;
  }
  int64_t staged_row_bytes(size_t operand) const {
    return stages_rows(operand) ? block_.cols * plan_.element_size(operand) : 0;
  }
  bool writes_in_place(std::byte* const* origins) const;
  static LoopPlan::Part part_for(const Window& window);
  void split(const WindowSplitter& splitter, const Cost& cost, detail::WindowTask run) const;
  void move(const Transfer& transfer, std::byte* const* bases, std::byte* staged, int64_t rows,
            int64_t cols) const;
  void read(std::byte* const* bases, std::byte* staged, int64_t rows, int64_t cols,
            Held* held) const;
  void write(std::byte* const* bases, std::byte* staged, int64_t rows, int64_t cols) const;

  const LoopPlan& plan_;
  const ukernels::CopyTable& copies_;
  BlockShape block_;
  bool joins_rows_;
  bool is_one_block_;  // The contiguous case: one tile, at the origins, with nothing to stage or
                       // stream.
  uint32_t staged_ = 0;
  uint32_t streamed_;
  int64_t staged_bytes_ = 0;
  InlineVector<Transfer, 6> transfers_;
  int32_t offsets_[LoopPlan::kMaxOperands];  // Of the staged operands, in the scratch memory.
};

/// BlockNeeds::large_outputs, for outputs that have this size in all.
constexpr uint32_t if_large(size_t bytes, uint32_t outputs) {
  return bytes >= ukernels::kStreamingBytes ? outputs : 0;
}

}  // namespace lanewise
