#pragma once

// How generated code is called. It is a leaf function that uses no stack, so nothing ever unwinds
// through it.

#include <cstddef>
#include <cstdint>

namespace lanewise::jit {

constexpr size_t kMaxOperands = 32;

/// A block of at least one row and one column. The code changes it: as each row is done, `rows`
/// falls and the cursors move on.
struct Arguments {
  struct Cursor {
    std::byte* row;
    int64_t stride;
  };

  int64_t rows;
  int64_t cols;
  int64_t tail;  ///< The columns of a row that do not fill a step.
  Cursor operands[kMaxOperands];
};

constexpr int32_t cursor_offset(size_t operand) {
  return static_cast<int32_t>(offsetof(Arguments, operands) +
                              (operand * sizeof(Arguments::Cursor)));
}

/// If it leaves rows undone, it has met a rare lane: then it returns the first column of that row
/// for which it has written nothing.
using Entry = int64_t (*)(Arguments* arguments, const uint64_t* constants, std::byte* frame);

// The frame starts with the registers that a callee must save.
/// A partial step of one operand, for targets without masked moves.
constexpr int32_t kStagingOffset = 64;
constexpr int32_t kSpillOffset = 128;

}  // namespace lanewise::jit
