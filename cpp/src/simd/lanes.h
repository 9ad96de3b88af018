#pragma once

// For operations that a lane type has no instruction for: do them wider, or one lane at a time.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

/// The integer of twice the size, and the same signedness.
template <class T>
using Wider =
    std::conditional_t<std::is_signed_v<T>, Signed<2 * sizeof(T)>, Unsigned<2 * sizeof(T)>>;

/// Applies `function` to integers as lanes of twice their size, and keeps the low bits.
template <class T, class Function>
LANEWISE_INLINE Vec<T> map_widened(Vec<T> a, Vec<T> b, Function function) {
  using W = Wider<T>;
  return pack_wrapped<T>(function(widen<W>(a), widen<W>(b)),
                         function(widen<W>(swap_halves(a)), widen<W>(swap_halves(b))));
}

/// Applies a scalar function to each pair of lanes.
template <class T, class Function>
LANEWISE_INLINE Vec<T> map_lanes(Vec<T> a, Vec<T> b, Function function) {
  for (int lane = 0; lane < Vec<T>::kLanes; ++lane)
    a.raw[lane] = function(a.raw[lane], b.raw[lane]);
  return a;
}

}  // namespace
}  // namespace lanewise::simd
