#pragma once

// Combining vectors with one another, and the lanes of one vector, by `Op::combine(a, b)`.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

struct Addition {
  template <class T>
  static LANEWISE_INLINE Vec<T> combine(Vec<T> a, Vec<T> b) {
    return a + b;
  }
};

/// An op, with the rules of `fast_max`.
struct Greatest {
  template <class T>
  static LANEWISE_INLINE Vec<T> combine(Vec<T> a, Vec<T> b) {
    return fast_max(a, b);
  }
};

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
  if constexpr (Bytes < int{sizeof(T)}) {
    return v;
  } else if constexpr (Bytes >= 8) {
    // As pairs of floats, which GCC shuffles within blocks where it can.
    const Vec<T> partner = as<T>(shuffle<Partner<Bytes / 4>>(as<float>(v), as<float>(v)));
    return combine_lanes<Op, Bytes / 2>(Op::combine(v, partner));
  } else {
    return combine_lanes<Op, Bytes / 2>(Op::combine(v, as<T>(as<uint64_t>(v) >> (8 * Bytes))));
  }
}

}  // namespace
}  // namespace lanewise::simd
