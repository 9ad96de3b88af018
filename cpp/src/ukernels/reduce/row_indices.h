#pragma once

// Searches along rows. None branches on the data, unless it holds NaN.

#include "simd/flag_bits.h"
#include "ukernels/reduce/found.h"
#include "ukernels/reduce/values.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class Index, class Step>
LANEWISE_INLINE void store_as_int64(const RowWriter& row, Step at, Vec<Index> indices) {
  constexpr int kLanes = Vec<uint64_t>::kLanes;
  if constexpr (sizeof(Index) == 8) {
    row.write(at, indices);
  } else if constexpr (sizeof(Index) == 4 || !kIsX86) {
    using Wide = Unsigned<2 * sizeof(Index)>;
    store_as_int64(row, at, widen<Wide>(indices));
    store_as_int64(row, at.skip(Vec<Wide>::kLanes), widen<Wide>(swap_halves(indices)));
  } else {
    // x86 widens any distance in one instruction, if from memory.
    std::byte narrow[kVectorBytes];
    store(narrow, indices);
    for (int lane = 0; lane < Vec<Index>::kLanes; lane += kLanes) {
      row.write(at.skip(lane), widen<uint64_t>(load<Index, kLanes>(narrow, Whole{lane})));
    }
  }
}

template <class T, int Channels>
void search_channels(const ReductionBlock block) {
  const RowWriter indices = results_writer<T>(block, block.indices);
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
    store_as_int64(indices, at, found.index);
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
LANEWISE_INLINE bool is_nan_value(T value) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_expect(__builtin_isnan(value), 0);
  return false;
}

/// In a row that holds one.
template <class T>
int64_t first_nan(const std::byte* row, int64_t cols) {
  constexpr int kLanes = Vec<T>::kLanes;
  Whole at{0};
  for (; at.index + kLanes <= cols; at = at.skip(kLanes)) {
    const uint64_t word = flag_bits(is_nan(load<T>(row, at)));
    if (word != 0) return at.index + (__builtin_ctzll(word) / kBitsPerFlag<sizeof(T)>);
  }
  while (!is_nan_value(load_scalar<T>(row + (at.index * sizeof(T))))) at = at.skip(1);
  return at.index;
}

/// Where a value that is not NaN first is in a row that holds it.
template <class T>
LANEWISE_INLINE int64_t find(T value, const std::byte* row, int64_t cols) {
  constexpr int kLanes = Vec<T>::kLanes;
  constexpr int kBits = kBitsPerFlag<sizeof(T)>;
  constexpr int kFlagsPerWord = 64 / kBits;
  const auto matches = [&](auto at) LANEWISE_INLINE_LAMBDA {
    return flag_bits(load<T>(row, at) == Vec<T>(value));
  };
  if (cols < kLanes) return __builtin_ctzll(matches(Partial{0, cols})) / kBits;

  const int64_t last = cols - kLanes;
  if (cols <= kFlagsPerWord) {
    uint64_t word = matches(Whole{last}) << (last * kBits);
    for (int64_t col = 0; col < last; col += kLanes) word |= matches(Whole{col}) << (col * kBits);
    return __builtin_ctzll(word) / kBits;
  }
  // Backward, so that the first match is the one to remain.
  int64_t first = last;
  uint64_t first_word = matches(Whole{last});
  for (int64_t start = (last - 1) & -kFlagsPerWord; start >= 0; start -= kFlagsPerWord) {
    uint64_t word = 0;
#pragma GCC unroll 16
    for (int col = 0; col < kFlagsPerWord; col += kLanes) {
      if (start + col >= last) break;
      word |= matches(Whole{start + col}) << (col * kBits);
    }
    // Arithmetic, since compilers make a choice here into a branch that nothing can predict.
    const int64_t takes = -int64_t{word != 0};
    first ^= (first ^ start) & takes;
    first_word = word | (first_word & ~takes);
  }
  return first + (__builtin_ctzll(first_word) / kBits);
}

constexpr int kSearchStep = 8;  // In vectors.
constexpr int kRowsAtOnce = 8;

/// For terms that are not NaN, in a search to which zeros are equal.
struct LeastNumber {
  template <class T>
  static LANEWISE_INLINE Vec<T> combine(Vec<T> a, Vec<T> b) {
    return fast_min(a, b);
  }
};

template <class T>
LANEWISE_INLINE bool holds_nan(const Vec<T> (&terms)[kSearchStep]) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto nth = [&](int n) LANEWISE_INLINE_LAMBDA { return terms[n]; };
    return __builtin_expect(any(suspects(terms)), 0) &&
           any(is_nan(combine_pairwise<Least<T>, kSearchStep>(nth)));
  }
  return false;
}

/// Finds each row's extreme, and gives as its index the start of the first step that holds it.
/// A NaN ends a row.
template <class T>
void locate_steps(const ReductionBlock block) {
  constexpr int kLanes = Vec<T>::kLanes;
  constexpr int64_t kStep = kSearchStep * kLanes;
  const Least<T> op(block);
  // The last step moves back to fit.
  const auto start_of = [last = block.cols - kStep](int64_t col) {
    return col < last ? col : last;
  };

  Found<T> rows[kRowsAtOnce];
  for (int64_t row = 0; row < block.rows; ++row) {
    Found<T> found{Least<T>::identity(), index_vector<T>(0)};
    Vec<IndexOf<T>> step(0);
    for (int64_t col = 0; col < block.cols; col += kStep, step = step + 1) {
      const std::byte* first = block.data + (row * block.stride) + (start_of(col) * sizeof(T));
      prefetch_ahead<kSearchStep * kVectorBytes>(first, kStreamLead);
      Vec<T> terms[kSearchStep];
      for (int n = 0; n < kSearchStep; ++n) terms[n] = op.term(load<T>(first, Whole{n * kLanes}));
      if (holds_nan(terms)) {
        found.term = Least<T>::Limits::quiet_NaN();
        break;
      }
      const Vec<T> least = combine_pairwise<LeastNumber, kSearchStep>(
          [&](int n) LANEWISE_INLINE_LAMBDA { return terms[n]; });
      found = {fast_min(found.term, least), select(least < found.term, step, found.index)};
    }
    rows[row] = found;
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    const Vec<T> least(combine_lanes<Least<T>>(rows[row].term).raw[0]);
    const auto steps = select(rows[row].term == least, rows[row].index, index_vector<T>(UINT8_MAX));
    store_scalar<T>(block.values + (row * sizeof(T)), op.finish(least).raw[0]);
    store_scalar(block.indices + (row * sizeof(int64_t)), start_of(LeastIndex::of(steps) * kStep));
  }
}

/// Finds the extremes, and then looks for them. Each stage is a long chain of dependent
/// instructions, so it is done for several rows before the next.
template <class T>
void search_rows(const ReductionBlock block) {
  constexpr int64_t kStep = kSearchStep * Vec<T>::kLanes;
  const bool is_long = block.cols >= 2 * kStep;
  ReductionBlock some = block;
  for (int64_t left = block.rows; left > 0; left -= kRowsAtOnce) {
    some.rows = left < kRowsAtOnce ? left : kRowsAtOnce;
    is_long ? locate_steps<T>(some) : along_rows<Least<T>>(some);
    for (int64_t row = 0; row < some.rows; ++row) {
      const T value = load_scalar<T>(some.values);
      int64_t index = 0;
      if (is_nan_value(value)) {
        index = first_nan<T>(some.data, some.cols);
      } else if (is_long) {
        index = load_scalar<int64_t>(some.indices);
        index += find(value, some.data + (index * sizeof(T)), kStep);
      } else {
        index = find(value, some.data, some.cols);
      }
      store_scalar(some.indices, index);
      some.data += some.stride;
      some.values += sizeof(T);
      some.indices += sizeof(index);
    }
  }
}

template <class T>
void indices_along(const ReductionBlock& block) {
  if (block.cols == 2) return search_channels<T, 2>(block);
  if (block.cols == 3) return search_channels<T, 3>(block);
  if (block.cols == 4) return search_channels<T, 4>(block);
  search_rows<T>(block);
}

/// Among bytes that are 0 or 1 the extreme is known beforehand, so a row ends at its first match.
inline void truths_along(const ReductionBlock& given) {
  constexpr int kLanes = Vec<int8_t>::kLanes;
  if (given.cols < kLanes) return indices_along<int8_t>(given);
  const ReductionBlock block = given;
  const int64_t last = block.cols - kLanes;
  const auto flip = static_cast<int8_t>(block.flip);
  const auto sought = static_cast<int8_t>((flip ^ 1) < flip);
  for (int64_t row = 0; row < block.rows; ++row) {
    const auto matches = [&](int64_t col) LANEWISE_INLINE_LAMBDA {
      return flag_bits(load<int8_t>(block.data + (row * block.stride) + col) ==
                       Vec<int8_t>(sought));
    };
    int64_t col = 0;
    uint64_t word = matches(col);
    while (word == 0 && col < last) {
      col = col + kLanes < last ? col + kLanes : last;
      word = matches(col);
    }
    const int64_t index = word == 0 ? 0 : col + __builtin_ctzll(word);
    store_scalar(block.values + row, static_cast<int8_t>(word == 0 ? 1 - sought : sought));
    store_scalar(block.indices + (row * sizeof(index)), index);
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
