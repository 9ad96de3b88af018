#pragma once

// Integer arithmetic that clamps where it would wrap.

#include <limits>

#include "simd/convert/conversions.h"
#include "simd/lanes.h"
#include "simd/special.h"
#include "ukernels/elementwise/functor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// The lowest value where `sign` is negative, else the highest.
template <class T>
LANEWISE_INLINE Vec<T> extreme_like(Vec<T> sign) {
  constexpr T kHighest = std::numeric_limits<T>::max();
  return select(sign < Vec<T>(0), ~Vec<T>(kHighest), Vec<T>(kHighest));
}

struct AddSaturated {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    if constexpr (std::is_unsigned_v<typename V::Lane>) return a + fast_min(b, ~a);
    const V sum = a + b;
    return select(((a ^ sum) & (b ^ sum)) < V(0), extreme_like(a), sum);
  }
};

struct SubtractSaturated {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    if constexpr (std::is_unsigned_v<typename V::Lane>) return a - fast_min(a, b);
    const V difference = a - b;
    return select(((a ^ b) & (a ^ difference)) < V(0), extreme_like(a), difference);
  }
};

struct MultiplySaturated {
  template <class T>
  static LANEWISE_INLINE Vec<T> apply(Vec<T> a, Vec<T> b) {
    if constexpr (sizeof(T) < 8) {
      const auto product = [](Vec<T> x, Vec<T> y) LANEWISE_INLINE_LAMBDA {
        return saturate<T>(multiply_widened<Wider<T>>(x, y));
      };
      return pack_wrapped<T>(product(a, b), product(swap_halves(a), swap_halves(b)));
    } else {
      return map_lanes(a, b, [](T x, T y) {
        constexpr T kHighest = std::numeric_limits<T>::max();
        T product = 0;
        if (!__builtin_mul_overflow(x, y, &product)) return product;
        return std::is_signed_v<T> && (x ^ y) >> 63 != 0 ? ~kHighest : kHighest;
      });
    }
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
