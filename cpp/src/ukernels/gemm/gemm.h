#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/copy/copy.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Where a block of sums goes, and what is done to them on the way, in this order.
struct GemmOutput {
  std::byte* data;
  int64_t row_stride;
  /// Adds what is there already.
  bool accumulates = false;
  /// One dense row for all rows, or one element for each row. Null for none.
  Matrix bias = {};
  /// Dense rows, such as a residual's. Null for none.
  Matrix addend = {};
  bool clamps = false;
  double low = 0;
  double high = 0;
};

/// Any rows of A times one panel of B. Each sum runs over k in order, whatever tile it falls in.
struct GemmPanel {
  int64_t rows;
  int64_t cols;
  int64_t depth;
  /// Element (i, k) is at a + a_rows[i] + a_offsets[k]. So A is read in place in any layout, and
  /// may as well be the windows of an image.
  const std::byte* a;
  const int64_t* a_rows;
  const int64_t* a_offsets;
  /// Its rows are read as whole vectors.
  const std::byte* b;
  int64_t b_stride;
  GemmOutput out;
  /// What to fetch meanwhile.
  const std::byte* upcoming = nullptr;
  int64_t upcoming_bytes = 0;
};

/// The same for operands that are both contiguous along k. B is read once, and needs no packing.
struct GemmDots {
  int64_t rows;
  int64_t cols;
  int64_t depth;
  const std::byte* a;
  int64_t a_stride;
  const std::byte* b;
  int64_t b_stride;  ///< From one column to the next.
  GemmOutput out;
};

/// As many rows as the processor's prefetchers follow well at once.
constexpr int kStreamedRows = 8;

/// For one type.
struct GemmKernels {
  int lanes;
  /// Of the tile of sums that stays in registers. A panel has at most that many columns.
  int tile_rows;
  int tile_cols;
  void (*panel)(const GemmPanel&);
  /// The same sums, for a depth of kStreamedRows and any number of columns, with nothing but
  /// `accumulates`. Each row of B has its own load, which the processor then sees to be sequential.
  void (*stream)(const GemmPanel&);
  void (*dots)(const GemmDots&);
  /// Cuts contiguous rows into panels, whose rows are `tile_cols` apart. Zeros fill a last vector.
  void (*pack)(const std::byte* from, int64_t stride, int64_t rows, int64_t cols, std::byte* to,
               int64_t panel_stride);
  /// Null, unless `panel` needs the rows of A evenly spaced and contiguous. It copies them so.
  void (*gather)(const GemmPanel&, std::byte* to, int64_t pitch) = nullptr;
};

/// Integers wrap.
struct GemmTable {
  GemmKernels f32;
  GemmKernels f64;
  GemmKernels s32;
  GemmKernels s64;
  /// For int32 words of two int16, and of four bytes. See products.h. The last two may be all null.
  GemmKernels pairs;
  GemmKernels quads;
  GemmKernels amx_quads;
};

LANEWISE_DECLARE_TABLE(GemmTable, gemms)

}  // namespace lanewise::ukernels
