#pragma once

// Transposes in registers. The source is contiguous down its columns, the destination along its
// rows.

#include "core/platform/thread_scratch.h"
#include "ukernels/copy/rows.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// The smallest tile that `transpose` takes.
template <class T>
constexpr int kTransposeRows = kBlockBytes / sizeof(T);
template <class T>
constexpr int kTransposeCols = Vec<T>::kLanes;

constexpr int kLineVectors = kCacheLineBytes / kVectorBytes;

/// One step: `kTransposeRows` rows of `Vectors` vectors. Loading 16 bytes from each source column
/// straight into its block leaves only shuffles within blocks to do.
template <class T, int Vectors>
LANEWISE_INLINE void transpose_step(const std::byte* from, int64_t from_stride, std::byte* to,
                                    int64_t to_stride, bool streams) {
  constexpr int kRows = kTransposeRows<T>;
  // If the registers hold them all, each row's vectors are stored in a run, as streaming needs.
  constexpr int kHeld = sizeof(T) >= 4 ? Vectors : 1;
#pragma GCC unroll 1
  for (int first = 0; first < Vectors; first += kHeld) {
    Vec<T> rows[kHeld][kRows];
    const std::byte* column = from + (first * kTransposeCols<T> * from_stride);
    for (int i = 0; i < kRows; ++i) {
      column = as_base(i == 0 ? column : column + from_stride);
      for (int v = 0; v < kHeld; ++v) {
        rows[v][i] =
            load_blocks<T>(column + (v * kTransposeCols<T> * from_stride), kRows * from_stride);
      }
    }
    for (int v = 0; v < kHeld; ++v) transpose_blocks<kRows>(rows[v]);
    const auto write = [&](auto put) LANEWISE_INLINE_LAMBDA {
      std::byte* row = to + (first * kVectorBytes);
      for (int i = 0; i < kRows; ++i) {
        row = as_base(i == 0 ? row : row + to_stride);
        for (int v = 0; v < kHeld; ++v) put(row + (v * kVectorBytes), rows[v][i]);
        __asm__ volatile("" ::: "memory");
      }
    };
    if constexpr (kIsX86 && sizeof(T) >= 4 && Vectors == kLineVectors) {
      if (streams)
        return write([](std::byte* at, Vec<T> v)
                         LANEWISE_INLINE_LAMBDA { store_streaming(at, v); });
    }
    write([](std::byte* at, Vec<T> v) LANEWISE_INLINE_LAMBDA { store(at, v); });
  }
}

/// There are too many source columns for the hardware to follow. So each of the four steps that
/// read the same lines of `Cols` columns asks for a quarter of those `ahead` bytes further on.
template <class T, int Cols>
LANEWISE_INLINE void prefetch_share(const std::byte* from, int64_t stride, uint64_t row,
                                    int64_t ahead) {
  constexpr int kSteps = kCacheLineBytes / kBlockBytes;
  const auto turn = static_cast<int64_t>(row / kTransposeRows<T> % kSteps);
  const uintptr_t first = as_base(reinterpret_cast<uintptr_t>(from) + ahead + (turn * stride));
  for (int col = 0; col < Cols; col += kSteps)
    prefetch(nullptr, static_cast<int64_t>(first) + (col * stride));
}

/// Nor does it follow so many destination rows, and stores that miss would wait one after another.
/// So each step asks for the lines `ahead` bytes from those that it writes.
template <class T>
LANEWISE_INLINE void prefetch_target(const std::byte* to, int64_t stride, int64_t ahead) {
  const uintptr_t first = as_base(reinterpret_cast<uintptr_t>(to) + ahead);
  for (int row = 0; row < kTransposeRows<T>; ++row)
    prefetch(nullptr, static_cast<int64_t>(first) + (row * stride));
}

/// With two lines a side, few lines and pages are in use at a time, and the source is a few long
/// streams even if it has to come from DRAM.
template <class T>
constexpr int64_t kPanelSide = 2 * kCacheLineBytes / sizeof(T);

/// Part of a tile. Steps that would reach outside the tile are moved back into it.
struct Panel {
  int64_t top, bottom, left, right;
  /// The bytes from its source to that of the next panel.
  int64_t ahead;
  /// The same for its destination.
  int64_t target_ahead = 0;
};

/// Calls `visit` for panels of `height` by `width`, in the order of the source.
template <class Visit>
LANEWISE_INLINE void for_each_panel(const CopyTile& tile, int64_t height, int64_t width,
                                    Visit visit) {
  // Panels meet where the destination's cache lines do, if its rows are worth the extra step.
  const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(tile.to.data) %
                                         kCacheLineBytes / tile.element_size);
  const bool follows_lines = tile.to.row_stride % kCacheLineBytes == 0 && tile.cols >= 4 * width;
  for (int64_t left = follows_lines ? -skew : 0; left < tile.cols; left += width) {
    for (int64_t top = 0; top < tile.rows; top += height) {
      const int64_t ahead = top + height < tile.rows
                                ? height * tile.element_size
                                : (width * tile.from.col_stride) - (top * tile.element_size);
      const int64_t target_ahead = top + height < tile.rows
                                       ? height * tile.to.row_stride
                                       : (width * tile.element_size) - (top * tile.to.row_stride);
      visit(Panel{top, smaller(top + height, tile.rows), left, smaller(left + width, tile.cols),
                  ahead, target_ahead});
    }
  }
}

/// Reads a few source columns to the end of a panel, then the next few. A tile that streams has
/// destination rows a whole number of lines apart.
template <class T, int Vectors>
LANEWISE_INLINE void walk_down(const CopyTile tile, const Panel panel) {
  constexpr int kRows = kTransposeRows<T>;
  constexpr int kCols = Vectors * kTransposeCols<T>;
  const int64_t from_stride = tile.from.col_stride;
  for (int64_t left = panel.left; left < panel.right; left += kCols) {
    const int64_t col = left < 0 ? 0 : smaller(left, tile.cols - kCols);
    const std::byte* source = element(tile.from, 0, col);
    std::byte* target = tile.to.data + (col * sizeof(T));
    const bool streams = tile.is_streaming && is_aligned(target, kCacheLineBytes);
    for (int64_t top = panel.top; top < panel.bottom; top += kRows) {
      const int64_t row = smaller(top, tile.rows - kRows);
      const std::byte* from = source + (row * sizeof(T));
      prefetch_share<T, kCols>(from, from_stride, top, panel.ahead);
      std::byte* to = target + (row * tile.to.row_stride);
      // Of two lines that a store splits, the step before has asked for the first.
      if (tile.prefetches_target && !tile.is_streaming)
        prefetch_target<T>(to + (kCols * sizeof(T)) - 1, tile.to.row_stride, panel.target_ahead);
      transpose_step<T, Vectors>(from, from_stride, to, tile.to.row_stride, streams);
    }
  }
}

template <class T, int Vectors>
void transpose_down(const CopyTile tile) {
  for_each_panel(tile, kPanelSide<T>, kPanelSide<T>, [tile](Panel panel) LANEWISE_INLINE_LAMBDA {
    walk_down<T, Vectors>(tile, panel);
  });
}

/// Writes a few destination rows at a time, so a line that one store leaves unfinished is finished
/// by the next. The destination starts on a line, or its rows are no whole number of lines apart.
template <class T>
void transpose_across(const CopyTile tile) {
  constexpr int kRows = kTransposeRows<T>;
  constexpr int kCols = kTransposeCols<T>;
  constexpr int64_t kWidth = 64;
  const int64_t from_stride = tile.from.col_stride;
  for_each_panel(tile, kPanelSide<T>, kWidth, [&](Panel panel) LANEWISE_INLINE_LAMBDA {
    for (int64_t top = panel.top; top < panel.bottom; top += kRows) {
      const int64_t row = smaller(top, tile.rows - kRows);
      const std::byte* source = tile.from.data + (row * sizeof(T));
      std::byte* target = element(tile.to, row, 0);
      for (int64_t left = panel.left; left < panel.right; left += kCols) {
        const int64_t col = smaller(left, tile.cols - kCols);
        const std::byte* from = source + (col * from_stride);
        prefetch_share<T, kCols>(from, from_stride, top, panel.ahead);
        std::byte* to = target + (col * sizeof(T));
        if (tile.prefetches_target)
          prefetch_target<T>(to + (kCols * sizeof(T)) - 1, tile.to.row_stride, panel.target_ahead);
        transpose_step<T, 1>(from, from_stride, to, tile.to.row_stride, false);
      }
    }
  });
}

/// The tile, with a buffer in L1 as its destination.
LANEWISE_INLINE CopyTile into_buffer(CopyTile tile, Matrix buffer) {
  tile.to = buffer;
  tile.is_streaming = tile.prefetches_target = false;
  return tile;
}

/// Goes through a buffer, so that each side sees whole cache lines, one after another.
template <class T>
void transpose_buffered(const CopyTile& tile) {
  constexpr int64_t kHeight = 64;
  constexpr int64_t kRowBytes = 256;
  // The padding spreads the rows over every set of L1.
  constexpr int64_t kStride = kRowBytes + kCacheLineBytes;
  const ThreadScratch buffer(kHeight * kStride);
  const Matrix staged{buffer.data(), kStride, sizeof(T)};
  for_each_panel(tile, kHeight, kRowBytes / sizeof(T), [&](const Panel& panel) {
    const int64_t top = smaller(panel.top, tile.rows - kTransposeRows<T>);
    const int64_t left = panel.left < 0 ? 0 : smaller(panel.left, tile.cols - kTransposeCols<T>);
    const CopyTile part = part_of(tile, top, left, kHeight, panel.right - left);
    walk_down<T, 1>(into_buffer(part, staged), {0, part.rows, 0, part.cols, panel.ahead});
    copy_rows({part.rows, part.cols, sizeof(T), staged, part.to, tile.is_streaming});
  });
}

/// For a source of dense pixels, each with fewer channels than a step has rows. The rows that a
/// step takes from the pixels after are left in a buffer.
template <class T>
void transpose_pixels(const CopyTile& tile) {
  constexpr int kRows = kTransposeRows<T>;
  constexpr int64_t kRowBytes = 1024 + kCacheLineBytes;
  constexpr int64_t kWidth = kRowBytes / sizeof(T);
  const ThreadScratch buffer(kRows * kRowBytes);
  const Matrix staged{buffer.data(), kRowBytes, sizeof(T)};
  // A load from one of the last few pixels would pass the end.
  const int64_t loadable = tile.cols - ((kRows - 1) / tile.rows);
  if (loadable < kTransposeCols<T>) return copy_elements(tile);
  for (int64_t next = 0; next < loadable; next += kWidth) {
    const int64_t left = smaller(next, loadable - kTransposeCols<T>);
    const CopyTile part = part_of(tile, 0, left, tile.rows, smaller(kWidth, loadable - left));
    CopyTile steps = into_buffer(part, staged);
    steps.rows = kRows;
    transpose_across<T>(steps);
    copy_rows({part.rows, part.cols, sizeof(T), staged, part.to});
  }
  move_elements(part_of(tile, 0, loadable, tile.rows, tile.cols));
}

/// Whether so many lines, a stride apart, put more into one set of L1 than the eight that it holds.
constexpr bool overflow_a_set(int64_t lines, int64_t stride) {
  constexpr int64_t kSetPeriod = 4096;
  return lines > 8 && stride % (16 * kSetPeriod / lines) == 0;
}

template <class T>
void transpose(const CopyTile& tile) {
  constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
  constexpr int64_t kMany = 128;
  const int64_t from_stride = tile.from.col_stride;
  const int64_t to_stride = tile.to.row_stride;
  if (tile.cols < kLine) return transpose_down<T, 1>(tile);
  if (tile.is_streaming) {
    if (sizeof(T) < 4 || to_stride % kCacheLineBytes != 0) return transpose_buffered<T>(tile);
  } else if (overflow_a_set(kLine, from_stride)) {
    return overflow_a_set(kMany, to_stride) ? transpose_buffered<T>(tile)
                                            : transpose_down<T, 1>(tile);
  } else if (sizeof(T) < 8 && to_stride % kVectorBytes != 0 &&
             !overflow_a_set(kMany, from_stride)) {
    return transpose_across<T>(tile);
  }
  transpose_down<T, kLineVectors>(tile);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
