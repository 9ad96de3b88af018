#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/view.h"
#include "lanewise/detail/inline_vector.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

using detail::InlineVector;

/// Whether a set of operands, with a bit for each, holds this one.
constexpr bool has(uint32_t mask, size_t operand) { return (mask >> operand & 1) != 0; }

/// The loop planner: turns a loop over any number of strided operands into a loop over 2-D tiles.
///
/// Axes are sorted by the first operand's strides and merged wherever every operand allows, so
/// dense operands make one tile of one row. The innermost axis becomes a tile's columns. Its rows
/// are the axis that does most good beside it. A plan holds no address.
class LoopPlan {
 public:
  /// Of any kernel: a set of them fits 32 bits.
  static constexpr size_t kMaxOperands = 32;

  /// The same rows and columns of each of some tiles.
  struct Part {
    int64_t first_tile, tiles;
    int64_t first_row, rows;
    int64_t first_col, cols;
  };

  /// `shape` must hold at least one element.
  LoopPlan(const TensorShape& shape, size_t operand_count);
  /// Finished, for two operands.
  LoopPlan(const TensorShape& shape, const View& first, const View& second);

  /// Adds the next operand. The first one sets the order of the loop.
  void add(int64_t element_size, const Strides& strides);
  void add(const View& view) { add(view.element_size, view.strides); }

  /// Treats each element of `element_size` bytes as a row of words, along a new innermost axis.
  /// Operands with elements of another size repeat along it.
  void split_elements(int64_t element_size, int64_t word_size);

  /// Chooses the tiles; call it once, after the last operand.
  void finish();

  /// The reverse of `split_elements`, for a finished plan of three or more axes: the columns,
  /// contiguous in every operand, become one element.
  void join_columns();

  size_t operand_count() const { return operand_count_; }
  /// Axes left after merging, counting a tile's two.
  size_t axis_count() const { return axis_count_; }
  int64_t element_size(size_t operand) const { return words_[operand]; }

  int64_t cols() const { return extent(0); }
  int64_t rows() const { return extent(1); }
  int64_t col_stride(size_t operand) const { return stride(0, operand); }
  int64_t row_stride(size_t operand) const { return stride(1, operand); }
  /// Along the outermost axis that tells tiles apart.
  int64_t tile_stride(size_t operand) const { return stride(axis_count_ - 1, operand); }
  bool have_same_strides(size_t a, size_t b) const;
  bool is_one_tile_at_origins() const { return axis_count_ == 2 && !is_reversed_; }
  Part whole() const { return {0, tile_count_, 0, rows(), 0, cols()}; }

  /// Calls `visit(corners)` for each tile, with the address of its first element in each operand.
  /// `origins` has the address of each one's element (0, ..., 0).
  template <class Visit>
  void for_each_tile(std::byte* const* origins, Visit visit) const {
    for_each_tile(origins, whole(), visit);
  }

  template <class Visit>
  void for_each_tile(std::byte* const* origins, const Part& part, Visit visit) const {
    std::byte* corners[kMaxOperands];
    int64_t position[kMaxAxes];
    find_corners(origins, part, corners, position);
    for (int64_t left = part.tiles;;) {
      visit(static_cast<std::byte* const*>(corners));
      if (--left == 0) return;
      for (size_t level = 2;; ++level) {
        const int64_t* outer = axis(level);
        const bool wraps = ++position[level] == outer[operand_count_];
        const int64_t steps = wraps ? 1 - position[level] : 1;
        for (size_t k = 0; k < operand_count_; ++k) corners[k] += steps * outer[k];
        if (!wraps) break;
        position[level] = 0;
      }
    }
  }

 private:
  // A tensor's axes, and one from split_elements.
  static constexpr size_t kMaxAxes = max_rank + 1;

  size_t pitch() const { return operand_count_ + 1; }
  /// A stride for each operand, and then its extent. Level 0 is the innermost.
  const int64_t* axis(size_t level) const { return &words_[(2 + level) * pitch()]; }
  int64_t* axis(size_t level) { return &words_[(2 + level) * pitch()]; }
  int64_t extent(size_t level) const { return axis(level)[operand_count_]; }
  int64_t stride(size_t level, size_t operand) const { return axis(level)[operand]; }

  void find_corners(std::byte* const* origins, const Part& part, std::byte** corners,
                    int64_t* position) const;
  void swap_inward(size_t level);
  void sort_axes();
  void merge_axes();
  void choose_rows();

  size_t operand_count_;
  size_t axis_count_ = 0;
  int64_t tile_count_ = 1;
  size_t added_ = 0;
  bool is_reversed_ = false;
  uint32_t kept_axes_ = 0;  // Of the shape: those of more than one element.
  // Rows of `pitch()` words, close together since other threads read them: the element sizes, the
  // bytes from each origin to the element that the loop starts at, and the axes.
  InlineVector<int64_t, (2 + kMaxAxes) * 7> words_;
};

}  // namespace lanewise
