#pragma once

// Transposes in registers. The source is contiguous down its columns, the destination along its
// rows.

#include "ukernels/copy/tile.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// The smallest tile that `transpose` takes.
template <class T>
constexpr int kTransposeRows = kBlockBytes / sizeof(T);
template <class T>
constexpr int kTransposeCols = Vec<T>::kLanes;

/// Loading 16 bytes from each source column straight into its block leaves only shuffles within
/// blocks to do.
template <class T>
LANEWISE_INLINE void transpose_registers(const std::byte* from, int64_t from_stride, std::byte* to,
                                         int64_t to_stride) {
  constexpr int kRows = kTransposeRows<T>;
  Vec<T> rows[kRows];
  for (int i = 0; i < kRows; ++i)
    rows[i] = load_blocks<T>(from + (i * from_stride), kRows * from_stride);
  transpose_blocks<kRows>(rows);
  for (int i = 0; i < kRows; ++i) store(to + (i * to_stride), rows[i]);
}

template <class T>
void transpose(const CopyTile tile) {
  constexpr int kRows = kTransposeRows<T>;
  constexpr int kCols = kTransposeCols<T>;
  constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
  for (int64_t top = 0; top < tile.rows; top += kLine) {
    for (int64_t left = 0; left < tile.cols; left += kLine) {
      for (int64_t r = top; r < smaller(top + kLine, tile.rows); r += kRows) {
        for (int64_t c = left; c < smaller(left + kLine, tile.cols); c += kCols) {
          const int64_t row = smaller(r, tile.rows - kRows);
          const int64_t col = smaller(c, tile.cols - kCols);
          transpose_registers<T>(element(tile.from, row, col), tile.from.col_stride,
                                 element(tile.to, row, col), tile.to.row_stride);
        }
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
