#pragma once

#include <array>

#include "jit/ir/trace.h"

namespace lanewise::jit {

/// The straight-line blocks of a loop over rows and columns, in the order in which they run. A row
/// takes unrolled steps while it can, then single ones, and then one partial step.
struct LoopNest {
  enum Block : uint8_t { kSetup, kRowStart, kUnrolled, kSingle, kTail, kRowEnd, kBlockCount };

  /// The block that most columns go through.
  Block hottest() const { return unroll > 1 ? kUnrolled : kSingle; }

  std::array<Instructions, kBlockCount> blocks;
  int32_t unroll = 1;  ///< If it is 1, kUnrolled is empty.
  Value value_count = 0;
  /// The one value that is assigned more than once.
  Value accumulator = kNoValue;
  /// A bit for each operand that is read or written row by row.
  uint32_t moving_operands = 0;
};

/// Drops dead code, and sorts the rest into blocks. The copies of an unrolled step are interleaved,
/// so that each fills the others' latencies.
LoopNest nest_loops(const Trace& trace);

}  // namespace lanewise::jit
