#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/block_loop.h"
#include "kernels/elementwise/program.h"

namespace lanewise {

/// The order in which a program's terms are computed, which of them share a chain, and where each
/// is kept meanwhile. It holds for any size of block.
struct Agenda {
  static constexpr int kSpills = 8;

  enum class Home : uint8_t {
    kNone,     ///< An input, a constant, or a term that only the next link of its chain reads.
    kSpill,    ///< Read only by its own chain, so one accumulator of it is enough.
    kCell,     ///< One element for a whole tile, which is computed ahead of its blocks.
    kSlot,     ///< A block of it, in the scratch memory.
    kOperand,  ///< Read back from the output that it is written to.
  };

  struct Entry {
    Spread spread;
    bool is_chained;
    /// Which input the accumulator has, or is loaded with, when a chained term begins.
    uint8_t held_input;
    bool is_carried;  ///< That input is the term before it in the chain.
    Home home;
    uint8_t index;  ///< Of the spill, the cell, the slot or the operand.
  };

  /// Positions in `order`: one term, or the terms of a chain.
  struct Group {
    uint8_t begin;
    uint8_t end;
  };

  /// The program loses the casts that chains do without.
  Agenda(Program& program, const BlockLoop& blocks);

  int64_t slot_bytes_per_element() const {
    return byte_slot_count + (wide_slot_count * wide_element_size);
  }

  Entry entries[Program::kMaxValues];
  uint8_t order[Program::kMaxValues];
  InlineVector<Group, Program::kInlineValues> groups;
  /// The first groups are the terms in cells, one each.
  int64_t cell_count = 0;
  /// A bit for each output that is copied last, since what it overwrites is read after its term.
  uint32_t postponed = 0;
  int64_t spill_count = 0;
  /// Slots for elements of one byte, such as masks, come first and are numbered apart.
  int64_t byte_slot_count = 0;
  int64_t wide_slot_count = 0;
  int64_t wide_element_size = 0;

 private:
  void classify(const Program& program, const BlockLoop& blocks);
  void form_groups(const Program& program);
  void choose_held_inputs(const Program& program, Group chain);
  void postpone_outputs(const Program& program);
  void choose_homes(const Program& program, uint32_t streamed);
};

}  // namespace lanewise
