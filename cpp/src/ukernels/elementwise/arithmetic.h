#pragma once

// Arithmetic, clamps and rounding. Integers wrap.

#include "ukernels/elementwise/functor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

struct Add {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return a + b;
  }
};

struct Subtract {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return a - b;
  }
};

struct Multiply {
  template <class T>
  static LANEWISE_INLINE Vec<T> apply(Vec<T> a, Vec<T> b) {
    if constexpr (kIsX86 && sizeof(T) == 1) {
      // x86 multiplies no bytes. Even and odd ones apart need none of the compiler's shuffles.
      const Vec<uint16_t> x = as<uint16_t>(a);
      const Vec<uint16_t> y = as<uint16_t>(b);
      return as<T>(((x * y) & 0x00FF) | ((x >> 8) * (y & 0xFF00)));
    }
    return a * b;
  }
};

struct Divide {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return a / b;
  }
};

struct Minimum {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return minimum(a, b);
  }
};

struct Maximum {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return maximum(a, b);
  }
};

/// `high` where the bounds cross, as in NumPy.
struct Clip {
  template <class V>
  static LANEWISE_INLINE V apply(V x, V low, V high) {
    return minimum(maximum(x, low), high);
  }
};

struct Negative {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    return -x;
  }
};

struct Abs {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    return abs(x);
  }
};

/// -1, +0, 1 or NaN.
struct Sign {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    if constexpr (std::is_unsigned_v<typename V::Lane>) return fast_min(x, V(1));
    if constexpr (!kIsFloat<V> && sizeof(typename V::Lane) < 8)
      return fast_min(fast_max(x, V(-1)), V(1));
    const V sign = keep_if(x > V(0), V(1)) - keep_if(x < V(0), V(1));
    return select(is_nan(x), x, sign);
  }
};

struct Square {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    return x * x;
  }
};

struct Sqrt {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    return sqrt(x);
  }
};

/// Integers truncate, and 0 gives 0.
struct Reciprocal {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    if constexpr (kIsFloat<V>) return V(1) / x;
    return keep_if((x == V(1)) | ((x == V(-1)) & (x < V(0))), x);
  }
};

struct Floor {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    if constexpr (kIsFloat<V>) return round<Rounding::Down>(x);
    return x;
  }
};

struct Ceil {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    if constexpr (kIsFloat<V>) return round<Rounding::Up>(x);
    return x;
  }
};

struct Trunc {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    if constexpr (kIsFloat<V>) return round<Rounding::TowardZero>(x);
    return x;
  }
};

struct Rint {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    return round<Rounding::NearestEven>(x);
  }
};

/// NaN passes through, and -0 gives +0.
struct Relu {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    return at_least(x, V(0));
  }
};

/// x where x > 0, else slope * x. NaN passes through.
struct LeakyRelu {
  template <class V>
  static LANEWISE_INLINE V apply(V x, V slope) {
    // A slope of zero takes even -inf to its limit.
    const auto vanishes = (slope == V(0)) & (x < V(0));
    return select(x > V(0), x, select(vanishes, V(-1), x) * slope);
  }
};

struct Choose {
  template <class V>
  static LANEWISE_INLINE V apply(V condition, V x, V y) {
    return select(condition == V(0), y, x);
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
