#pragma once

#include <cstdint>

#include "core/rules/reduction_rules.h"
#include "lanewise/cpu_info.h"
#include "ukernels/cast/casts.h"
#include "ukernels/copy/copy.h"
#include "ukernels/reduce/reduce.h"

namespace lanewise {

/// A plan cuts a reduction that no tile could hold into chunks. Those whose results cannot simply
/// be reduced again take two stages, some with a *companion*: one more tensor, of 8-byte elements.
struct ReductionStage {
  enum Kind {
    kWhole,
    /// var and std give sums of squares about the means in the companion. argmax and argmin write
    /// each extreme to the companion, as the type of their totals.
    kChunks,
    /// mean, var and std finish sums of `count` elements in all. argmax and argmin search those
    /// extremes, and find in the companion the index within each chunk of `count` elements.
    kMerge,
  };

  Kind kind = kWhole;
  int64_t count = 0;
};

/// The types that a reduction passes through, and the micro-kernels that it uses.
struct ReductionConfig {
  ReductionConfig() = default;
  ReductionConfig(const ReductionInfo& info, DataType x, DataType result, Isa isa,
                  ReductionStage part = {});

  /// Null if the types are the same.
  ukernels::Cast cast(DataType from, DataType to) const;
  /// Whether the reducer takes the input's elements as they are, along rows or across them.
  bool needs_no_cast() const { return input == via && via == lanes; }
  bool needs_no_cast_across() const { return needs_no_cast() || widens_across; }
  /// Whether what the reducer makes of a whole row is an element of the output already.
  bool gives_final_results() const;

  Reduction op = Reduction::kSum;
  double ddof = 0;
  ReductionStage stage;

  // An element is cast from each of these types to the next.
  DataType input = DataType::UNKNOWN;
  DataType via = DataType::UNKNOWN;    ///< One that rounds, truncates or tests it on the way.
  DataType lanes = DataType::UNKNOWN;  ///< What the reducer works on.
  DataType totals = DataType::UNKNOWN;
  DataType output = DataType::UNKNOWN;
  int64_t input_size = 0;
  int64_t lane_size = 0;
  int64_t widest_size = 0;  ///< Of the first three.

  const ukernels::ReductionTable* table = nullptr;
  const ukernels::CastTable* casts = nullptr;
  const ukernels::CopyTable* copies = nullptr;
  ukernels::Reducer reducer{};
  ukernels::Merge merge = nullptr;
  uint64_t lane_flip = 0;
  uint64_t total_flip = 0;
  /// The most elements that a reducer may turn into one result, along a row and across rows.
  int64_t longest_row = 0;
  int64_t tallest_column = 0;

  bool sums_floats = false;
  bool widens_across = false;  ///< From float32, with `Reducer::across_float32`.
  /// The elements are truth values, so the first that is `seeks_greatest` decides the result.
  bool can_stop_early = false;
  bool seeks_greatest = false;

 private:
  void choose_sum();
  void choose_search();
};

}  // namespace lanewise
