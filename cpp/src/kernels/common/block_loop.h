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
#include "ukernels/elementwise/chain.h"

namespace lanewise {

/// The bases of a Place that follow those of the operands.
constexpr uint8_t kScratchBase = LoopPlan::kMaxOperands;
constexpr uint8_t kConstantBase = kScratchBase + 1;
constexpr size_t kBaseCount = kConstantBase + 1;

/// The axes of a block along which a value changes.
struct Spread {
  bool by_row;
  bool by_col;

  bool is_full() const { return by_row && by_col; }
};

/// The largest block of a tile that is computed at once.
struct BlockShape {
  int64_t rows;
  int64_t cols;

  /// The place of a value that is packed at `offset` in the scratch memory.
  ukernels::Place packed(int64_t offset, int64_t size, Spread spread) const {
    return {spread.by_row ? (spread.by_col ? cols : 1) * size : 0, static_cast<int32_t>(offset),
            kScratchBase, static_cast<uint8_t>(spread.by_col ? size : 0), !spread.by_col};
  }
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

  /// Chooses blocks anew, for several calls that take turns and keep this many bytes for each
  /// element between them. `widest` is the size of their largest element.
  void share_blocks(int64_t bytes_per_element, int64_t widest);

  const BlockShape& block() const { return block_; }
  /// The outputs that may bypass the caches.
  uint32_t streamed() const { return streamed_; }
  Spread spread_of(size_t operand) const;
  /// Its own buffers lie at the start of the scratch memory, and end here.
  int64_t staged_bytes() const { return staged_bytes_; }
  ukernels::Place place_of(size_t operand) const {
    if (has(staged_, operand)) return staged_place_of(operand);
    const int64_t col_stride = plan_.col_stride(operand);
    return {plan_.row_stride(operand), 0, static_cast<uint8_t>(operand),
            static_cast<uint8_t>(col_stride), col_stride == 0};
  }

  /// Calls `compute(const ukernels::Block&)` until every element has been covered once.
  template <class Compute>
  void run(const KernelCall& call, const Cost& cost, Compute compute) const {
    if (!is_one_block_ || call.splitter != nullptr) return run_blocks(call, cost, compute);
    ukernels::Rows operands[LoopPlan::kMaxOperands];
    for (size_t k = 0; k < plan_.operand_count(); ++k)
      operands[k] = {call.origins[k], plan_.row_stride(k), plan_.col_stride(k) == 0};
    compute(ukernels::Block{block_.rows, block_.cols, operands});
  }
  /// The same by places: calls `on_tile(bases)` ahead of each tile, and then
  /// `on_block(bases, rows, cols, streams)` for each of its blocks.
  template <class OnTile, class OnBlock>
  void run(const KernelCall& call, const Cost& cost, int64_t scratch_bytes, const OnTile& on_tile,
           const OnBlock& on_block) const {
    const bool streams = streamed_ != 0 && !writes_in_place(call.origins);
    const auto run_part = [=, origins = call.origins](const LoopPlan::Part& part) {
      const ThreadScratch scratch(scratch_bytes);
      std::byte* bases[kBaseCount];
      bases[kScratchBase] = scratch.data();
      Held held[LoopPlan::kMaxOperands];
      std::fill_n(held, transfers_.size(), Held{});
      plan_.for_each_tile(origins, part, [&](std::byte* const* corners) {
        for (int64_t row = 0; row < part.rows; row += block_.rows) {
          const int64_t rows = std::min(block_.rows, part.rows - row);
          for (int64_t col = 0; col < part.cols; col += block_.cols) {
            const int64_t cols = std::min(block_.cols, part.cols - col);
            for (size_t k = 0; k < plan_.operand_count(); ++k)
              bases[k] = corners[k] + ((row * plan_.row_stride(k)) + (col * plan_.col_stride(k)));
            if (row + col == 0) on_tile(bases);
            if (staged_ != 0) read(bases, rows, cols, held);
            on_block(bases, rows, cols, streams);
            if (staged_ != 0) write(bases, rows, cols);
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
    const auto on_block = [this, compute](std::byte* const* bases, int64_t rows, int64_t cols,
                                          bool streams) {
      ukernels::Rows operands[LoopPlan::kMaxOperands];
      for (size_t k = 0; k < plan_.operand_count(); ++k) {
        const ukernels::Place place = place_of(k);
        operands[k] = {bases[place.base] + place.offset, place.row_stride, place.is_splat,
                       streams && has(streamed_, k)};
      }
      compute(joins_rows_ ? ukernels::Block{1, rows * cols, operands}
                          : ukernels::Block{rows, cols, operands});
    };
    run(call, cost, staged_bytes_, [](std::byte** /*bases*/) {}, on_block);
  }

  bool should_join_rows(const BlockNeeds& needs) const;
  void add_transfers(const BlockNeeds& needs);
  void add_transfer(const BlockNeeds& needs, size_t operand);
  BlockShape choose_block(int64_t own_bytes, int64_t widest) const;
  ukernels::Place staged_place_of(size_t operand) const;
  bool writes_in_place(std::byte* const* origins) const;
  static LoopPlan::Part part_for(const Window& window);
  void split(const WindowSplitter& splitter, const Cost& cost, detail::WindowTask run) const;
  void move(const Transfer& transfer, std::byte* const* bases, int64_t rows, int64_t cols) const;
  void read(std::byte* const* bases, int64_t rows, int64_t cols, Held* held) const;
  void write(std::byte* const* bases, int64_t rows, int64_t cols) const;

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
