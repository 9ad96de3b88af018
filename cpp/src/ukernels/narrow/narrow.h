#pragma once

// Products of float32 with weights that stay narrow in memory, and are widened in registers.
//
// The weights lie in panels of `cols` columns. In a half type, a panel is its rows in order. With
// 4 or 8-bit codes it is a list of blocks of k: a row of float32 scales; one of zero points, if
// there are any; and rows of 32-bit words, each with a column's next codes from its low bits up.

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

enum class NarrowType : uint8_t { kBFloat16, kFloat16, kCodes4, kCodes8 };

/// Some whole blocks of one panel. Half types have one block.
struct NarrowPanel {
  const std::byte* data;
  int64_t blocks;
  /// A multiple of 8, for codes.
  int64_t block_depth;
  /// If there are none, the middle code stands for zero.
  bool has_zero_points;
  /// Whether to fetch what follows from several pages at once, or in order.
  bool fetches_several_pages;
};

/// A few rows, with zeros up to the end of the last block.
struct NarrowRows {
  int64_t count;
  const float* data;
  int64_t stride;
};

struct NarrowKernels {
  /// Stores the sums of up to `most_rows` rows with a whole panel, which is read only once.
  void (*multiply)(const NarrowRows& rows, const NarrowPanel& panel, float* sums,
                   int64_t sums_stride);
  /// For more rows than that: writes the weights as dense rows of float32.
  void (*widen)(const NarrowPanel& panel, float* to);
};

struct NarrowTable {
  int cols;
  int most_rows;
  /// By NarrowType.
  NarrowKernels kernels[4];
};

LANEWISE_DECLARE_TABLE(NarrowTable, narrows)

}  // namespace lanewise::ukernels
