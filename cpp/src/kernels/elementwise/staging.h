#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/tensor/loop_plan.h"
#include "kernels/elementwise/program_loop.h"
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

/// Gives a program operands whose rows are contiguous, or splats.
///
/// Those that lie otherwise pass through the scratch memory, a block at a time. Short rows are
/// joined into long ones that way, and the channels of a pixel move together.
class Staging {
 public:
  /// What a run has staged of one transfer, so that a broadcast input is staged only once.
  struct Held {
    const std::byte* source;
    int64_t rows;
    int64_t cols;
  };

  /// `inputs` and `outputs` have a bit for each operand that is in use.
  Staging(const LoopPlan& plan, const std::vector<ProgramLoop::Operand>& operands, uint32_t inputs,
          uint32_t outputs, Isa isa);

  bool is_staged(size_t operand) const { return (staged_ >> operand & 1) != 0; }
  Spread spread_of(size_t operand) const;
  /// Of scratch memory, for each element of a block.
  int64_t bytes_per_element() const;
  /// Blocks of about `wanted` elements, and never more than `room`.
  BlockShape choose_block(int64_t wanted, int64_t room) const;
  /// Takes buffers from the start of the scratch memory, and returns where they end.
  int64_t lay_out(const BlockShape& block);
  ukernels::Place place_of(size_t operand) const;

  size_t transfer_count() const { return transfers_.size(); }
  void read(std::byte* const* bases, int64_t rows, int64_t cols, Held* held) const;
  void write(std::byte* const* bases, int64_t rows, int64_t cols) const;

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
    int64_t offset;
    int64_t plane_bytes;
  };

  bool should_join_rows(uint32_t used) const;
  bool is_usable_in_place(size_t operand) const;
  void add_transfer(const std::vector<ProgramLoop::Operand>& operands, size_t operand,
                    bool is_output);
  void move(const Transfer& transfer, std::byte* const* bases, int64_t rows, int64_t cols) const;

  const LoopPlan& plan_;
  const ukernels::CopyTable& copies_;
  bool joins_rows_;
  uint32_t staged_ = 0;
  BlockShape block_{};
  std::vector<Transfer> transfers_;
  int32_t offsets_[LoopPlan::kMaxOperands] = {};
};

}  // namespace lanewise
