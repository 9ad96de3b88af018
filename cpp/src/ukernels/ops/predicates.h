#pragma once

// Comparisons and tests, which give masks.

#include "ukernels/ops/functor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

struct Equal {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return a == b;
  }
};

struct NotEqual {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return a != b;
  }
};

struct Less {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return a < b;
  }
};

struct LessEqual {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return a <= b;
  }
};

struct Greater {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return a > b;
  }
};

struct GreaterEqual {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return a >= b;
  }
};

struct Isnan {
  template <class V>
  static LANEWISE_INLINE auto apply(V x) {
    return is_nan(x);
  }
};

struct Isinf {
  template <class V>
  static LANEWISE_INLINE auto apply(V x) {
    if constexpr (kIsFloat<V>) return abs(x) == V(__builtin_inf());
    return is_nan(x);  // Never, for integers.
  }
};

struct Isfinite {
  template <class V>
  static LANEWISE_INLINE auto apply(V x) {
    if constexpr (kIsFloat<V>) return abs(x) < V(__builtin_inf());
    return ~is_nan(x);
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
