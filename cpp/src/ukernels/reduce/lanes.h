#pragma once

// Combining vectors with one another, and the lanes of one vector.

#include "simd/row.h"
#include "ukernels/reduce/prefetch.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class T, size_t... Lane>
LANEWISE_INLINE Vec<T> lane_numbers(std::index_sequence<Lane...> /*lanes*/) {
  return Vec<T>::from(typename Vec<T>::Raw{static_cast<T>(Lane)...});
}

/// 0, 1, 2 and so on.
template <class T>
LANEWISE_INLINE Vec<T> lane_numbers() {
  return lane_numbers<T>(std::make_index_sequence<Vec<T>::kLanes>());
}

template <class T>
LANEWISE_INLINE Mask<T> first_lanes(int64_t count) {
  using S = Signed<sizeof(T)>;
  return lane_numbers<S>() < Vec<S>(static_cast<S>(count));
}

/// Combines `term(First)` and the `Count - 1` after it, as a balanced tree.
template <class Op, int Count, int First = 0, class Term>
LANEWISE_INLINE auto combine_pairwise(Term term) {
  if constexpr (Count == 1) {
    return term(First);
  } else {
    const auto low = combine_pairwise<Op, Count - (Count / 2), First>(term);
    return Op::combine(low, combine_pairwise<Op, Count / 2, First + Count - (Count / 2)>(term));
  }
}

template <int Distance>
struct Partner {
  static constexpr int source(int lane, int /*lanes*/) { return lane ^ Distance; }
};

/// Combines all lanes into the first. Moving whole words is cheap on every ISA, unlike bytes.
template <class Op, int Bytes = kVectorBytes / 2, class T>
LANEWISE_INLINE Vec<T> combine_lanes(Vec<T> v) {
  const auto words = as<uint64_t>(v);
  if constexpr (Bytes < int{sizeof(T)}) {
    return v;
  } else if constexpr (Bytes >= 8) {
    const Vec<T> partner = as<T>(shuffle<Partner<Bytes / 8>>(words, words));
    return combine_lanes<Op, Bytes / 2>(Op::combine(v, partner));
  } else {
    return combine_lanes<Op, Bytes / 2>(Op::combine(v, as<T>(words >> (8 * Bytes))));
  }
}

/// Dense rows of `Channels` elements, one row to a lane.
template <class T, int Channels>
LANEWISE_INLINE void load_channels(const std::byte* rows, Whole at, Vec<T> (&channels)[Channels]) {
  Vec<Unsigned<sizeof(T)>> bits[Channels];
  const std::byte* first = rows + (at.index * Channels * sizeof(T));
  prefetch_stream<Channels * kVectorBytes>(first);
  load_interleaved(first, bits);
  for (int channel = 0; channel < Channels; ++channel) channels[channel] = as<T>(bits[channel]);
}

template <class T, int Channels>
LANEWISE_INLINE void load_channels(const std::byte* rows, Partial at,
                                   Vec<T> (&channels)[Channels]) {
  std::byte padded[Channels * kVectorBytes] = {};
  std::memcpy(padded, rows + (at.index * Channels * sizeof(T)), at.count * Channels * sizeof(T));
  load_channels(padded, Whole{0}, channels);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
