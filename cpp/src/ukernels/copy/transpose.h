#pragma once

// Transposes in registers. The source is contiguous down its columns, the destination along its
// rows.

#include "ukernels/copy/rows.h"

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

/// Covers a panel of any size, whose last vectors overlap the ones before them. Going `Down`, a
/// few source columns are read to their end; otherwise a few destination rows are written to
/// theirs.
template <class T, bool Down>
void transpose_panel(const CopyTile panel) {
  constexpr int kRows = kTransposeRows<T>;
  constexpr int kCols = kTransposeCols<T>;
  for (int64_t outer = 0; outer < (Down ? panel.cols : panel.rows); outer += Down ? kCols : kRows) {
    for (int64_t inner = 0; inner < (Down ? panel.rows : panel.cols);
         inner += Down ? kRows : kCols) {
      const int64_t row = smaller(Down ? inner : outer, panel.rows - kRows);
      const int64_t col = smaller(Down ? outer : inner, panel.cols - kCols);
      const std::byte* from = element(panel.from, 0, col) + (row * sizeof(T));
      if (Down && panel.is_streaming) {
        // Columns are too short for the hardware to follow: fetch a share of the next ones.
        constexpr int kShare = kCols * kBlockBytes / kCacheLineBytes;
        const int64_t first = kCols + (inner / kRows * kShare % kCols);
        for (int i = 0; i < kShare; ++i) prefetch(from, (first + i) * panel.from.col_stride);
      }
      transpose_registers<T>(from, panel.from.col_stride,
                             element(panel.to, row, 0) + (col * sizeof(T)), panel.to.row_stride);
    }
  }
}

/// Calls `visit` for panels of about `height` by `width`, in the order of the source.
template <class T, class Visit>
LANEWISE_INLINE void for_each_panel(const CopyTile& tile, int64_t height, int64_t width,
                                    Visit visit) {
  for (int64_t left = 0; left < tile.cols; left += width) {
    for (int64_t top = 0; top < tile.rows; top += height) {
      visit(part_of(tile, smaller(top, tile.rows - kTransposeRows<T>),
                    smaller(left, tile.cols - kTransposeCols<T>), height, width));
    }
  }
}

/// Goes through a buffer, so that each side sees whole cache lines, one after another.
template <class T>
void transpose_buffered(const CopyTile& tile) {
  constexpr int64_t kHeight = 64;
  constexpr int64_t kRowBytes = 256;
  // The padding spreads the rows over every set of L1.
  constexpr int64_t kStride = kRowBytes + kCacheLineBytes;
  alignas(kCacheLineBytes) std::byte buffer[kHeight * kStride];
  const Matrix staged{buffer, kStride, sizeof(T)};
  for_each_panel<T>(tile, kHeight, kRowBytes / sizeof(T), [&](const CopyTile& panel) {
    transpose_panel<T, true>(
        {panel.rows, panel.cols, sizeof(T), panel.from, staged, tile.is_streaming});
    copy_rows({panel.rows, panel.cols, sizeof(T), staged, panel.to, tile.is_streaming});
  });
}

template <class T>
void transpose(const CopyTile& tile) {
  // Rows this far apart fall into at most 8 of L1's 64 sets, and soon evict one another.
  constexpr int64_t kConflictingStride = 512;
  constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
  const bool source_conflicts = tile.from.col_stride % kConflictingStride == 0;
  const bool target_conflicts = tile.to.row_stride % kConflictingStride == 0;
  if (tile.is_streaming || (target_conflicts && (source_conflicts || sizeof(T) < 4))) {
    return transpose_buffered<T>(tile);
  }
  if (source_conflicts) return for_each_panel<T>(tile, 64, 64, transpose_panel<T, true>);
  for_each_panel<T>(tile, kLine, 256,
                    target_conflicts ? transpose_panel<T, true> : transpose_panel<T, false>);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
