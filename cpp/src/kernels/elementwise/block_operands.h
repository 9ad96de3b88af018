#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/block_loop.h"
#include "kernels/common/block_sizes.h"
#include "kernels/elementwise/program.h"

namespace lanewise {

/// The operands of a program, as the blocks of one loop have them.
class BlockOperands {
 public:
  BlockOperands(const Program& program, const BlockLayout& layout) {
    for (const Program::Term& term : program.terms) {
      if (term.kind == Program::Kind::kInput) add(term.operand, term.size, layout);
    }
    for (const Program::Output& output : program.outputs)
      add(output.operand, program.terms[output.term].size, layout);
  }

  /// One more than the last that is used.
  size_t count() const { return count_; }
  /// The bytes from one column to the next: 0 for a splat, or for an operand that is not used.
  int64_t col_stride(size_t operand) const { return col_strides_[operand]; }

  /// The part of a block that starts at a row and a column. It refers to `moved`.
  ukernels::Block part_of(const ukernels::Block& block, int64_t row, int64_t col, BlockShape shape,
                          ukernels::Rows* moved) const {
    for (size_t k = 0; k < count_; ++k) {
      moved[k] = block.operands[k];
      moved[k].data += (row * moved[k].stride) + (col * col_strides_[k]);
    }
    return {shape.rows, shape.cols, moved};
  }

  /// Calls `visit(part)` for parts of at most `elements` that cover a block, row by row.
  template <class Visit>
  void for_each_part(const ukernels::Block& block, int64_t elements, ukernels::Rows* moved,
                     Visit visit) const {
    const int64_t height = std::max<int64_t>(elements / block.cols, 1);
    for (int64_t row = 0; row < block.rows; row += height) {
      for (int64_t col = 0; col < block.cols; col += elements) {
        const BlockShape shape{std::min(height, block.rows - row),
                               std::min(elements, block.cols - col)};
        visit(part_of(block, row, col, shape, moved));
      }
    }
  }

 private:
  void add(size_t operand, uint8_t size, const BlockLayout& layout) {
    count_ = std::max(count_, operand + 1);
    col_strides_[operand] = has(layout.splats, operand) ? 0 : size;
  }

  size_t count_ = 0;
  uint8_t col_strides_[Program::kMaxOperands] = {};
};

/// A sum closes after this many columns, so that its order is the same however a block is cut.
constexpr int64_t kSummedCols = 2048;

/// The elements of a part whose intermediates, with this many bytes for each, stay in L1. That is
/// enough to amortize a call, and few enough that every stream stays in flight while calls take
/// turns.
inline int64_t cached_elements(const Program& program, int64_t bytes_per_element, int64_t widest) {
  constexpr int64_t kCachedBytes = int64_t{20} * 1024;
  constexpr int64_t kVisitBytes = 4096;
  if (program.is_summed()) return kSummedCols;
  const int64_t room =
      std::min(kCachedBytes / std::max(bytes_per_element, widest), kVisitBytes / widest);
  return std::max(room / kWidestVector, int64_t{1}) * kWidestVector;
}

}  // namespace lanewise
