#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/elementwise/block_operands.h"

namespace lanewise {

/// Runs a program on blocks by the loop of each term in turn, with intermediates in L1.
class OpLoops {
 public:
  /// The program outlives it.
  OpLoops(const Program& program, const BlockLayout& layout);

  const BlockOperands& operands() const { return operands_; }
  void run(const ukernels::Block& block) const;
  /// Appends a name for each loop.
  void describe(std::vector<std::string>& names) const;

 private:
  /// Where the values of a term go.
  struct Home {
    enum Kind : uint8_t {
      kCell,  ///< It depends on scalars alone, and is computed once for a block.
      kSlot,
      kOutput,
    };

    Kind kind;
    uint8_t index;
  };

  void find_direct_outputs(const BlockLayout& layout, const uint8_t* last_use);
  void run_part(const ukernels::Block& part, std::byte* scratch, bool is_first) const;
  void copy_outputs(const ukernels::Block& part, const ukernels::Rows* values) const;

  const Program& program_;
  BlockOperands operands_;
  Home homes_[Program::kMaxValues];
  uint32_t copied_ = 0;  // The outputs that no loop writes itself.
  int64_t slot_count_ = 0;
  int64_t widest_ = 1;
  int64_t part_elements_;
};

}  // namespace lanewise
