#pragma once

// A reduction has two levels. A Reducer turns a block of elements into results of their own type.
// Those are widened to 8 bytes, and a Merge adds them to running totals.

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// `across` combines rows in groups of this many. Cutting a block between groups changes no bits.
inline constexpr int64_t kReductionGroup = 8;
/// `along` takes rows of two to this many columns only if there are no gaps between them.
inline constexpr int64_t kMostInterleaved = 4;
/// The longest row of `along`, so that a lane of one byte can number its steps.
inline constexpr int64_t kLongestRowBytes = 8192;

/// At least one row and one column of elements, at any alignment, and where their results go.
struct ReductionBlock {
  const std::byte* data;
  int64_t rows;
  int64_t cols;
  int64_t stride;  ///< Bytes from one row to the next.
  /// A result for each row (`along`) or column (`across`).
  std::byte* values;
  /// Where each was first found: an int64 column, or a row in an unsigned lane of the values' size.
  std::byte* indices;
  /// For `squares`: what to subtract from the elements of each result.
  const std::byte* centers;
  /// Searches are for the least signed integer or float, once these bits have been inverted.
  uint64_t flip;
  /// Sums of floats end by dividing by this.
  double divisor;
  /// For `across`: how many rows the results cover already. With none, they are not read.
  int64_t rows_before;
  /// For `across`: bytes from the first row of one group to that of the next.
  int64_t group_stride;
  /// For `along`: the indices, or else the values, may bypass the caches.
  bool is_streaming;
};

struct Reducer {
  void (*along)(const ReductionBlock&);
  void (*across)(const ReductionBlock&);
  /// Sums of float64 have this too, for elements that are float32. It gives the same bits.
  void (*across_float32)(const ReductionBlock&) = nullptr;
};

inline constexpr int64_t kTotalSize = 8;

/// Two arrays, with elements of that size.
struct Totals {
  std::byte* values;
  std::byte* extras;  ///< What rounding took from a sum of floats, or the index of an extreme.
};

using Merge = void (*)(Totals into, Totals from, int64_t count, uint64_t flip);

struct Searches {
  Reducer integers[4];  ///< Of 1, 2, 4 and 8 bytes.
  Reducer float32;
  Reducer float64;
};

struct ReductionTable {
  Reducer sum_int32, sum_int64, sum_float32, sum_float64;
  Reducer squares;  ///< Of float64 deviations.
  /// The least element: NaN if there is one, and -0 orders below +0.
  Searches least;
  /// The same with its index: the first NaN if there is one, and zeros are equal.
  Searches first_least;
  Reducer first_truth;  ///< The same again, for bytes that are 0 or 1.

  Merge add_int64, add_float64;
  Merge least_int64, least_float64;
  Merge first_least_int64, first_least_float64;

  /// Gives sums of floats back what rounding took from them.
  void (*correct)(Totals sums, int64_t count);
  /// Divides float64 values in place, and may then take their roots.
  void (*divide)(std::byte* values, int64_t count, double divisor, bool takes_root);
};

LANEWISE_DECLARE_TABLE(ReductionTable, reductions)

}  // namespace lanewise::ukernels
