#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/copy/copy.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Stands for the offset of a line that lies wholly in the padding.
constexpr int64_t kPaddingLine = INT64_MIN;

/// Where the taps of a line fall: tap t of row r is at `first + r * step + t * dilation`. Those
/// below 0 or from `length` on are padding, and are not read. By default none is.
struct LineBounds {
  int64_t first = 0;
  int64_t step = 0;
  int64_t dilation = 0;
  int64_t length = 1;
};

/// Combines the elements of a window, for each of some rows and columns. The columns may be the
/// channels of a pixel or the pixels of a plane. Every input's rows are read as whole vectors, so
/// those that are shorter than one must be padded.
struct SlidingBlock {
  int64_t rows;
  int64_t cols;
  /// A window has at least one line, each of at least one tap.
  int64_t lines;
  int64_t taps;
  /// A tap reads a row's columns from x + row * x_stride + line_offsets[line] + tap_offsets[tap].
  const std::byte* x;
  int64_t x_stride;
  const int64_t* line_offsets;
  const int64_t* tap_offsets;
  LineBounds bounds;
  std::byte* out;
  int64_t out_stride;
  /// For a weighted sum: a row for each tap, and then one of biases. For a mean: a row of divisors
  /// for each row. Either may have one element that stands for a row.
  Matrix factors = {};
  bool clamps = false;
  double low = 0;
  double high = 0;
};

struct SlidingKernels {
  using Kernel = void (*)(const SlidingBlock&);

  int lanes;
  Kernel weighted_sum;
  Kernel mean;
  Kernel maximum;
};

struct SlidingTable {
  SlidingKernels f32;
  SlidingKernels f64;
};

LANEWISE_DECLARE_TABLE(SlidingTable, slidings)

}  // namespace lanewise::ukernels
