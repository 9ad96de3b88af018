#pragma once

// Searches down columns. None branches on the data, unless it holds NaN.

#include "simd/in_register.h"
#include "ukernels/reduce/found.h"
#include "ukernels/reduce/groups.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class T, class Step>
LANEWISE_INLINE void load_group(const ReductionBlock& group, Step at,
                                Vec<T> (&rows)[kReductionGroup]) {
  for (int row = 0; row < kReductionGroup; ++row) {
    rows[row] = load<T>(group.data + (row * group.stride), at);
    if constexpr (std::is_floating_point_v<T>) rows[row] = in_register(rows[row]);
  }
}

/// Whether a column may meet its first NaN here: later ones change nothing.
template <class T>
LANEWISE_INLINE bool may_hold_nan(const Vec<T> (&rows)[kReductionGroup], Vec<T> so_far) {
  if constexpr (std::is_floating_point_v<T>) {
    return __builtin_expect(any(suspects(rows) & ~is_nan(so_far)), 0);
  }
  return false;
}

/// The extreme of rows that hold no NaN, and the number of the first row that has it.
template <bool SeeksGreatest, class T>
LANEWISE_INLINE Found<T> first_extreme(const Vec<T> (&rows)[kReductionGroup], int64_t first_row) {
  using Index = IndexOf<T>;
  constexpr int kLast = kReductionGroup - 1;
  Vec<T> best[kReductionGroup] = {rows[0]};
  for (int n = 1; n <= kLast; ++n) {
    best[n] = SeeksGreatest ? fast_max(rows[n], best[n - 1]) : fast_min(rows[n], best[n - 1]);
  }
  // The best so far is final from the winner's row on, so counting finds that row with no blends.
  // On x86 a tie keeps the earlier bits, even between opposite zeros, and bits compare faster.
  Vec<Index> index = index_vector<T>(first_row + kLast);
  for (int n = 0; n < kLast; ++n) {
    const auto is_final =
        kIsX86 ? as<Index>(best[n]) == as<Index>(best[kLast]) : best[n] == best[kLast];
    index = index + keep_if(is_final, index_vector<T>(-1));
  }
  return {best[kLast], index};
}

/// Meets a whole group, but for the vectors that may hold NaN. Returns whether it left any out.
template <class T, bool SeeksGreatest>
LANEWISE_INLINE bool meet_numbers(const ReductionBlock& group) {
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  const Least<T> op(group);
  // Floats compare as they are, which saves flipping each.
  const auto flipped = [&](Vec<T> v)
                           LANEWISE_INLINE_LAMBDA { return kIsFloat ? v : op.flipped(v); };
  const auto read = [&](auto at) LANEWISE_INLINE_LAMBDA {
    return Found<T>{flipped(load<T>(group.values, at)), load<IndexOf<T>>(group.indices, at)};
  };
  bool has_left_out = false;
  walk_group<T, true>(group, read, [&](auto at, Found<T> found) LANEWISE_INLINE_LAMBDA {
    Vec<T> rows[kReductionGroup];
    load_group(group, at, rows);
    if (may_hold_nan(rows, found.term)) {
      has_left_out = true;
      return;
    }
    for (Vec<T>& row : rows) row = flipped(row);
    const auto [term, index] = first_extreme<SeeksGreatest>(rows, group.rows_before);
    const auto wins = SeeksGreatest ? found.term < term : term < found.term;
    store(group.values, at,
          flipped(SeeksGreatest ? fast_max(term, found.term) : fast_min(term, found.term)));
    store(group.indices, at, select(wins, index, found.index));
  });
  return has_left_out;
}

/// Meets one row after another: all of a short group, or what `meet_numbers` left of a whole one.
/// Where vectors overlap, a column may meet a row twice, which changes nothing. Out of line,
/// this leaves the registers to the loop that matters.
template <class T, bool IsWhole>
[[gnu::noinline]] void meet_rows(const ReductionBlock group) {
  const Least<T> op(group);
  const auto read = [&](auto at) LANEWISE_INLINE_LAMBDA {
    if (!IsWhole && group.rows_before == 0)
      return Found<T>{Least<T>::identity(), index_vector<T>(0)};
    return Found<T>{op.flipped(load<T>(group.values, at)), load<IndexOf<T>>(group.indices, at)};
  };
  walk_group<T, false>(group, read, [&](auto at, Found<T> found) LANEWISE_INLINE_LAMBDA {
    if constexpr (IsWhole) {
      Vec<T> rows[kReductionGroup];
      load_group(group, at, rows);
      if (!may_hold_nan(rows, found.term)) return;
    }
#pragma GCC unroll 1
    for (int64_t row = 0; row < (IsWhole ? kReductionGroup : group.rows); ++row) {
      const Vec<T> element = load<T>(group.data + (row * group.stride), at);
      found = meet(found, op.term(element), group.rows_before + row);
    }
    store(group.values, at, op.finish(found.term));
    store(group.indices, at, found.index);
  });
}

template <class T, bool SeeksGreatest>
ReductionBlock search_whole_groups(const ReductionBlock& block) {
  return for_each_whole_group(block, [](const ReductionBlock& group) LANEWISE_INLINE_LAMBDA {
    [[maybe_unused]] const bool has_left_out = meet_numbers<T, SeeksGreatest>(group);
    if constexpr (std::is_floating_point_v<T>) {
      if (has_left_out) meet_rows<T, true>(group);
    }
  });
}

template <class T>
void indices_across(const ReductionBlock& block) {
  // Whole groups always read their results, which spares their loop a test.
  if (block.rows_before == 0 && block.rows >= kReductionGroup) {
    const Least<T> op(block);
    map_row<Vec<T>::kLanes>(
        block.cols, [&](auto /*at*/) { return op.finish(Least<T>::identity()); },
        [&](auto at, Vec<T> worst) {
          store(block.values, at, worst);
          store(block.indices, at, index_vector<T>(0));
        });
  }
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  const ReductionBlock rest = block.flip != 0 ? search_whole_groups<T, kIsFloat>(block)
                                              : search_whole_groups<T, false>(block);
  if (rest.rows > 0) meet_rows<T, false>(rest);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
