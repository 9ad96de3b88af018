#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// A matrix with any strides, in bytes.
struct Matrix {
  std::byte* data;
  int64_t row_stride;
  int64_t col_stride;
};

/// At least one row and column of elements to copy. `from` and `to` share no element.
///
/// Only the elements of `to` are written. Where those of `from` are up to four apart, a vector load
/// may also cover the gaps between them, but never a byte before the first or after the last.
struct CopyTile {
  int64_t rows;
  int64_t cols;
  int64_t element_size;
  Matrix from;
  Matrix to;
  /// The whole destination is too large to stay in the caches, so stores may bypass them.
  /// The caller must then end with `finish_streaming`.
  bool is_streaming = false;
  /// A transpose's stores would wait for the destination's lines.
  bool prefetches_target = true;
};

struct CopyTable {
  void (*copy)(const CopyTile&);
  /// Orders this thread's streaming stores before whatever it does next.
  void (*finish_streaming)();
};

LANEWISE_DECLARE_TABLE(CopyTable, copies)

}  // namespace lanewise::ukernels
