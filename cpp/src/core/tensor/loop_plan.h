#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/view.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

/// Whether a set of operands, with a bit for each, holds this one.
constexpr bool has(uint32_t mask, size_t operand) { return (mask >> operand & 1) != 0; }

/// The loop planner: turns a loop over any number of strided operands into a loop over 2-D tiles.
///
/// Axes are sorted by the first operand's strides and merged wherever every operand allows. The
/// innermost becomes a tile's columns. Its rows are the axis that does most good beside it.
class LoopPlan {
 public:
  /// Of any kernel: a set of them fits 32 bits.
  static constexpr size_t kMaxOperands = 32;

  /// `shape` must hold at least one element.
  explicit LoopPlan(const TensorShape& shape);

  /// Adds an operand and returns its index. The first one sets the order of the loop.
  size_t add(const View& view);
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
  int64_t element_size(size_t operand) const { return element_sizes_[operand]; }
  const std::byte* origin(size_t operand) const { return origins_[operand] + shifts_[operand]; }
  int64_t cols() const { return axis(0).extent; }
  int64_t rows() const { return axis(1).extent; }
  int64_t col_stride(size_t operand) const { return axis(0).strides[operand]; }
  int64_t row_stride(size_t operand) const { return axis(1).strides[operand]; }

  /// Calls `visit(corners)` for each tile, with the address of its first element in each operand.
  template <class Visit>
  void for_each_tile(Visit visit) const {
    for_each_tile(origins_, visit);
  }

  /// The same, for operands whose elements (0, ..., 0) lie at `origins` instead.
  template <class Visit>
  void for_each_tile(std::byte* const* origins, Visit visit) const {
    std::byte* corners[kMaxOperands];
    int64_t position[kMaxAxes];
    for (size_t k = 0; k < operand_count_; ++k) corners[k] = origins[k] + shifts_[k];
    for (size_t level = 2; level < axis_count_; ++level) position[level] = 0;
    size_t level = 0;
    do {
      visit(static_cast<std::byte* const*>(corners));
      for (level = 2; level < axis_count_; ++level) {
        const Axis& outer = axis(level);
        const bool wraps = ++position[level] == outer.extent;
        const int64_t steps = wraps ? 1 - outer.extent : 1;
        for (size_t k = 0; k < operand_count_; ++k) corners[k] += steps * outer.strides[k];
        if (!wraps) break;
        position[level] = 0;
      }
    } while (level < axis_count_);
  }

 private:
  // A tensor's axes, one from split_elements, and two of extent 1 to make up a tile.
  static constexpr size_t kMaxAxes = max_rank + 3;

  struct Axis {
    int64_t extent;
    int64_t strides[kMaxOperands];
  };

  const Axis& axis(size_t level) const { return axes_[order_[level]]; }
  void sort_axes();
  void merge_axes();
  void choose_rows();

  Axis axes_[kMaxAxes];
  size_t order_[kMaxAxes];  // The axes in use, innermost first.
  size_t stored_axes_;
  size_t axis_count_ = 0;
  std::byte* origins_[kMaxOperands];
  int64_t shifts_[kMaxOperands];  // From an origin to the element that the loop starts at.
  int64_t element_sizes_[kMaxOperands];
  size_t operand_count_ = 0;
};

}  // namespace lanewise
