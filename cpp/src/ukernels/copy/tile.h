#pragma once

// Ways to restate a CopyTile, which let a few loops cover many layouts.

#include "simd/simd.h"
#include "ukernels/copy/copy.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

LANEWISE_INLINE int64_t magnitude(int64_t stride) { return stride < 0 ? -stride : stride; }
LANEWISE_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

LANEWISE_INLINE std::byte* element(const Matrix& matrix, int64_t row, int64_t col) {
  return matrix.data + (row * matrix.row_stride) + (col * matrix.col_stride);
}

/// Hides where an address came from. GCC then reaches those near it through a few shared offsets,
/// instead of keeping a pointer for each and spilling them.
template <class Address>
LANEWISE_INLINE Address as_base(Address address) {
  __asm__("" : "+r"(address));
  return address;
}

/// The same copy, with rows called columns.
LANEWISE_INLINE CopyTile with_axes_swapped(CopyTile tile) {
  return {tile.cols,
          tile.rows,
          tile.element_size,
          {tile.from.data, tile.from.col_stride, tile.from.row_stride},
          {tile.to.data, tile.to.col_stride, tile.to.row_stride},
          tile.is_streaming,
          tile.prefetches_target};
}

/// The same copy, last row first.
LANEWISE_INLINE CopyTile with_rows_reversed(CopyTile tile) {
  const auto reversed = [&tile](const Matrix& matrix) {
    return Matrix{element(matrix, tile.rows - 1, 0), -matrix.row_stride, matrix.col_stride};
  };
  tile.from = reversed(tile.from);
  tile.to = reversed(tile.to);
  return tile;
}

/// At most `rows` by `cols` elements, from (row, col) on.
LANEWISE_INLINE CopyTile part_of(CopyTile tile, int64_t row, int64_t col, int64_t rows,
                                 int64_t cols) {
  tile.from.data = element(tile.from, row, col);
  tile.to.data = element(tile.to, row, col);
  tile.rows = smaller(rows, tile.rows - row);
  tile.cols = smaller(cols, tile.cols - col);
  return tile;
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
