#pragma once

// Comparisons, logic and tests, which give masks.

#include "ukernels/elementwise/functor.h"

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

struct LogicalAnd {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return ~((a == V(0)) | (b == V(0)));
  }
};

struct LogicalOr {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return (a | b) != V(0);
  }
};

struct LogicalXor {
  template <class V>
  static LANEWISE_INLINE auto apply(V a, V b) {
    return (a == V(0)) ^ (b == V(0));
  }
};

struct LogicalNot {
  template <class V>
  static LANEWISE_INLINE auto apply(V x) {
    return x == V(0);
  }
};

struct Isnan : TestOfFloats<false> {
  template <class V>
  static LANEWISE_INLINE auto apply(V x) {
    return is_nan(x);
  }
};

struct Isinf : TestOfFloats<false> {
  template <class V>
  static LANEWISE_INLINE auto apply(V x) {
    return abs(x) == V(__builtin_inf());
  }
};

struct Isfinite : TestOfFloats<true> {
  template <class V>
  static LANEWISE_INLINE auto apply(V x) {
    return abs(x) < V(__builtin_inf());
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
