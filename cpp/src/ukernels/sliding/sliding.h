#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/copy/copy.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Combines the elements of a window, for each of some rows and columns. The columns may be the
/// channels of a pixel or the pixels of a plane. Every input's rows are read as whole vectors, so
/// those that are shorter than one must be padded.
struct SlidingBlock {
  int64_t rows;
  int64_t cols;
  int64_t taps;  ///< At least one.
  /// The columns that a tap reads for a row start at x + row * x_stride + offsets[tap].
  const std::byte* x;
  int64_t x_stride;
  const int64_t* offsets;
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
