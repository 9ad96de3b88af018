#pragma once

// Attention keeps a query in each lane, so its softmax needs no sum across lanes. All its matrices
// are panels: rows of whole vectors, `stride` bytes apart.

#include <cstddef>
#include <cstdint>

#include "ukernels/copy/copy.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// One step of a running softmax: turns the scores of some keys into weights.
struct ScoreBlock {
  int64_t keys;
  int64_t queries;
  std::byte* scores;  ///< A row for each key.
  int64_t stride;
  /// The same, or one element for each key. Null for none.
  Matrix mask;
  /// Whether a zero in the mask replaces a score with `hidden`. If not, the mask is added.
  bool has_flags;
  /// Query j sees the keys up to j + diagonal.
  int64_t diagonal;
  /// For each query: its largest score so far, the total of its weights, and the factor by which
  /// this step has shrunk its earlier weights.
  std::byte* maxima;
  std::byte* totals;
  std::byte* factors;
  double hidden;
  /// Whether the lanes of each vector are keys of one query instead, with one maximum and one
  /// total.
  bool is_one_query = false;
};

struct AttentionKernels {
  void (*weigh)(const ScoreBlock&);
  /// Multiplies each column of a panel by its factor.
  void (*scale)(std::byte* panel, int64_t stride, int64_t rows, int64_t cols,
                const std::byte* factors);
  /// Divides each column by its total, or makes it zero if that is.
  void (*normalize)(std::byte* panel, int64_t stride, int64_t rows, int64_t cols,
                    const std::byte* totals);
};

struct AttentionTable {
  AttentionKernels f32;
  AttentionKernels f64;
};

LANEWISE_DECLARE_TABLE(AttentionTable, attentions)

}  // namespace lanewise::ukernels
