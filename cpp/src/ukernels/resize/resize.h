#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// The neighbouring rows that one row of a result is made of. There is at least one.
struct Footprint {
  int64_t first;
  int64_t count;
};

/// Makes each row a weighted sum of other rows. Rows are contiguous.
struct BlendRows {
  int64_t rows;
  int64_t cols;
  const Footprint* footprints;
  /// A row of weights for each row, in the result's type.
  const std::byte* weights;
  int64_t weight_stride;
  const std::byte* from;
  int64_t from_stride;
  std::byte* to;
  int64_t to_stride;
};

/// Blends rows and then pixels, with the same bits, and gives results of the source's type. Pixels
/// have two to four contiguous channels, and ascend. Rows of results are dense.
struct BlendPixels {
  /// The rows that it works on at once, at most, and so those of its scratch memory.
  static constexpr int64_t kScratchRows = 4;

  /// Its columns count the pixels of a source row.
  BlendRows rows;
  /// Its columns count the channels, its results are floats, and it has no addresses.
  BlendRows pixels;
  /// Scratch rows of floats, each with room for one more pixel: for results, and for rows that are
  /// blended whole. Those must be dense in the source. If null, only what is read is blended.
  std::byte* results;
  int64_t result_pitch;
  std::byte* halfway;
  int64_t halfway_pitch;
};

struct ResizeTable {
  using Blend = void (*)(const BlendRows&);

  Blend u8_to_f32;
  Blend f32;
  Blend f64;
  void (*u8_pixels)(const BlendPixels&);
  void (*f32_pixels)(const BlendPixels&);
};

LANEWISE_DECLARE_TABLE(ResizeTable, resizes)

}  // namespace lanewise::ukernels
