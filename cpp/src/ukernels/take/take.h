#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/copy/copy.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// to[row, col] = from[row, positions[col]], for elements of any size.
struct GatherTile {
  int64_t rows;
  int64_t cols;
  int64_t element_size;
  const int64_t* positions;
  Matrix from;
  Matrix to;
  /// Where the next tile's indices probably lie, to be prefetched.
  const std::byte* next_indices;
  int64_t index_size;
};

/// 64 flags of a mask, the first in the lowest bit.
struct MaskWord {
  static constexpr int kFlags = 64;

  int64_t start;
  uint64_t bits;
};

struct PackedMask {
  int64_t words;
  int64_t flags_set;
};

struct TakeTable {
  /// Turns `count` dense int64 indices into positions along an axis, counting the negative ones
  /// from its end if `wraps`. False if any falls outside it. `positions` may be `indices`.
  bool (*resolve)(const std::byte* indices, int64_t* positions, int64_t count, int64_t extent,
                  bool wraps);
  void (*gather)(const GatherTile&);
  /// Both at once, for one dense row of a table, so that checks hide behind cache misses. Returns
  /// how many it did: it stops at an index out of range, and takes only elements of a word's size.
  int64_t (*pick)(const std::byte* table, int64_t extent, int64_t element_size,
                  const std::byte* indices, int64_t count, std::byte* out);
  /// Packs a dense mask, and keeps the words that have a flag set. `words` has room for all.
  PackedMask (*pack_mask)(const std::byte* mask, int64_t size, MaskWord* words);
};

LANEWISE_DECLARE_TABLE(TakeTable, takes)

}  // namespace lanewise::ukernels
