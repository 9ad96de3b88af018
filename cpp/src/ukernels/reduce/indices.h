#pragma once

// The loops of reductions that give an index. None branches on the data, unless it holds NaN.

#include "ukernels/reduce/values.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class T>
using IndexOf = Unsigned<sizeof(T)>;

/// The least term that each lane has met, and where.
template <class T>
struct Found {
  Vec<T> term;
  Vec<IndexOf<T>> index;
};

template <class T>
LANEWISE_INLINE Vec<IndexOf<T>> index_vector(int64_t index) {
  return Vec<IndexOf<T>>(static_cast<IndexOf<T>>(index));
}

template <class T>
LANEWISE_INLINE Found<T> meet(Found<T> found, Vec<T> term, int64_t index) {
  const auto wins = displaces(term, found.term);
  return {select(wins, term, found.term), select(wins, index_vector<T>(index), found.index)};
}

/// Meets a whole group of terms, at less cost. False, with nothing changed, if one may be NaN.
template <class T, class Term>
LANEWISE_INLINE bool meet_numbers(Found<T>& found, Term term_at, int64_t first_index) {
  Found<T> next = found;
  Vec<T> sum;
#pragma GCC unroll 8
  for (int n = 0; n < kReductionGroup; ++n) {
    const Vec<T> term = term_at(n);
    next = {fast_min(term, next.term),
            select(term < next.term, index_vector<T>(first_index + n), next.index)};
    sum = n == 0 ? term : sum + term;
  }
  // A sum is the cheapest witness of a NaN. Opposite infinities only cost a second look.
  if (std::is_floating_point_v<T> && __builtin_expect(any(is_nan(sum)), 0)) return false;
  found = next;
  return true;
}

template <class Index, class Step>
LANEWISE_INLINE void store_as_int64(std::byte* row, Step at, Vec<Index> indices) {
  constexpr int kLanes = Vec<uint64_t>::kLanes;
  if constexpr (sizeof(Index) == 8) {
    store(row, at, indices);
  } else if constexpr (sizeof(Index) == 4) {
    store(row, at, widen<uint64_t>(indices));
    store(row, at.skip(kLanes), widen<uint64_t>(swap_halves(indices)));
  } else {
    std::byte narrow[kVectorBytes];
    store(narrow, indices);
    for (int lane = 0; lane < Vec<Index>::kLanes; lane += kLanes) {
      store(row, at.skip(lane), widen<uint64_t>(load<Index, kLanes>(narrow, Whole{lane})));
    }
  }
}

template <class T, int Channels>
void search_channels(const ReductionBlock block) {
  const Least<T> op(block);
  const auto reduce = [&](auto at) LANEWISE_INLINE_LAMBDA {
    Vec<T> channels[Channels];
    load_channels(block.data, at, channels);
    Found<T> found{op.term(channels[0]), index_vector<T>(0)};
    for (int channel = 1; channel < Channels; ++channel) {
      found = meet(found, op.term(channels[channel]), channel);
    }
    return found;
  };
  map_row<Vec<T>::kLanes>(block.rows, reduce, [&](auto at, Found<T> found) LANEWISE_INLINE_LAMBDA {
    store(block.values, at, op.finish(found.term));
    store_as_int64(block.indices, at, found.index);
  });
}

/// The least of some small indices. Their high words are zero, which spares 64-bit comparisons.
struct LeastIndex {
  template <class Index>
  static LANEWISE_INLINE Vec<Index> combine(Vec<Index> a, Vec<Index> b) {
    if constexpr (sizeof(Index) == 8) return as<Index>(fast_min(as<uint32_t>(a), as<uint32_t>(b)));
    return fast_min(a, b);
  }
  template <class Index>
  static LANEWISE_INLINE int64_t of(Vec<Index> indices) {
    return static_cast<int64_t>(combine_lanes<LeastIndex>(indices).raw[0]);
  }
};

template <class T>
int64_t first_nan(const std::byte* row) {
  Whole at{0};
  while (!__builtin_isnan(load_scalar<T>(row + (at.index * sizeof(T))))) at = at.skip(1);
  return at.index;
}

/// Finds the least term of a row of at least one vector, and the step that held it; then looks for
/// it in that step alone.
template <class T>
LANEWISE_INLINE int64_t search_row(const Least<T>& op, const std::byte* row, int64_t cols,
                                   Vec<T>& least) {
  using Index = IndexOf<T>;
  constexpr int kLanes = Vec<T>::kLanes;
  constexpr int kVectors = 4;  // A byte must be able to number the lanes of a step.
  constexpr int64_t kStep = kVectors * kLanes;
  const auto smaller = [](int64_t a, int64_t b) { return a < b ? a : b; };
  const auto term = [&](int64_t col)
                        LANEWISE_INLINE_LAMBDA { return op.term(load<T>(row, Whole{col})); };
  // The last step moves back to fit. In a row shorter than a step, so do its vectors.
  const int64_t last_step = cols < kStep ? 0 : cols - kStep;
  const auto offset = [&](int n) { return smaller(int64_t{n} * kLanes, cols - kLanes); };

  Found<T> found{Least<T>::identity(), index_vector<T>(0)};
  Vec<Index> step(0);
  const auto take = [&](auto nth) LANEWISE_INLINE_LAMBDA {
    const Vec<T> terms = combine_pairwise<Least<T>, kVectors>(nth);
    found = {minimum(found.term, terms), select(terms < found.term, step, found.index)};
    step = step + 1;
  };
  for (int64_t col = 0; col < last_step; col += kStep) {
    take([&](int n) LANEWISE_INLINE_LAMBDA { return term(col + (n * kLanes)); });
  }
  take([&](int n) LANEWISE_INLINE_LAMBDA { return term(last_step + offset(n)); });

  least = Vec<T>(combine_lanes<Least<T>>(found.term).raw[0]);
  if constexpr (std::is_floating_point_v<T>) {
    if (__builtin_isnan(least.raw[0])) return first_nan<T>(row);
  }
  const Vec<Index> nowhere = index_vector<T>(UINT8_MAX);
  int64_t start = 0;
  if (last_step > 0) {
    start = LeastIndex::of(select(found.term == least, found.index, nowhere)) * kStep;
    start = smaller(start, last_step);
  }
  const auto place = [&](int n) LANEWISE_INLINE_LAMBDA {
    const Vec<Index> places = lane_numbers<Index>() + index_vector<T>(offset(n));
    return select(term(start + offset(n)) == least, places, nowhere);
  };
  return start + LeastIndex::of(combine_pairwise<LeastIndex, kVectors>(place));
}

template <class T>
void search_rows(const ReductionBlock block) {
  constexpr int kLanes = Vec<T>::kLanes;
  const Least<T> op(block);
  const bool is_short = block.cols < kLanes;
  std::byte padded[kVectorBytes];
  for (int64_t row = 0; row < block.rows; ++row) {
    const std::byte* data = block.data + (row * block.stride);
    if (is_short) {
      store(padded, select(first_lanes<T>(block.cols), load<T>(data, Partial{0, block.cols}),
                           op.finish(Least<T>::identity())));
      data = padded;
    }
    Vec<T> least;
    const int64_t index = search_row(op, data, is_short ? kLanes : block.cols, least);
    store_scalar<T>(block.values + (row * sizeof(T)), op.finish(least).raw[0]);
    store_scalar(block.indices + (row * sizeof(index)), index);
  }
}

template <class T>
void indices_along(const ReductionBlock& block) {
  if (block.cols == 2) return search_channels<T, 2>(block);
  if (block.cols == 3) return search_channels<T, 3>(block);
  if (block.cols == 4) return search_channels<T, 4>(block);
  search_rows<T>(block);
}

template <class T>
LANEWISE_INLINE void search_group(const ReductionBlock group) {
  const Least<T> op(group);
  const auto reduce = [&](auto at) LANEWISE_INLINE_LAMBDA {
    const auto term = [&](int64_t row) LANEWISE_INLINE_LAMBDA {
      return op.term(load<T>(group.data + (row * group.stride), at));
    };
    Found<T> found{Least<T>::identity(), index_vector<T>(0)};
    if (group.rows_before > 0) {
      found = {op.resume(load<T>(group.values, at)), load<IndexOf<T>>(group.indices, at)};
    }
    if constexpr (kIs<decltype(at), Whole>) {
      if (group.rows == kReductionGroup && meet_numbers(found, term, group.rows_before)) {
        return found;
      }
    }
#pragma GCC unroll 1
    for (int64_t row = 0; row < group.rows; ++row) {
      found = meet(found, term(row), group.rows_before + row);
    }
    return found;
  };
  map_row<Vec<T>::kLanes>(group.cols, reduce, [&](auto at, Found<T> found) LANEWISE_INLINE_LAMBDA {
    store(group.values, at, op.finish(found.term));
    store(group.indices, at, found.index);
  });
}

template <class T>
void indices_across(const ReductionBlock& block) {
  for_each_group(
      block, [](const ReductionBlock& group) LANEWISE_INLINE_LAMBDA { search_group<T>(group); });
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
