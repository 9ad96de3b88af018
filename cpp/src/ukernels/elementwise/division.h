#pragma once

// Python's // and %. Integers give 0 for a divisor of 0, and nothing traps.

#include <limits>

#include "simd/convert/conversions.h"
#include "simd/lanes.h"
#include "ukernels/elementwise/functor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// floor(a / b) for a non-zero b. `Size` is that of the integers before any widening.
///
/// A quotient that is not whole lies at least 1 / b from a whole one, which a float with eight bits
/// to spare cannot round across.
template <size_t Size, class T>
LANEWISE_INLINE Vec<T> floored_quotient(Vec<T> a, Vec<T> b) {
  if constexpr (Size == 8) {
    return map_lanes(a, b, [](T x, T y) -> T {
      if constexpr (std::is_signed_v<T>) {
        if (y == -1) return -x;
        return (x / y) - (x % y != 0 && (x ^ y) < 0 ? 1 : 0);
      }
      return x / y;
    });
  } else if constexpr (sizeof(T) == 8) {
    const Vec<double> quotient = small_integer_to_double(a) / small_integer_to_double(b);
    return as<T>(small_double_to_integer(round<Rounding::Down>(quotient)));
  } else if constexpr (sizeof(T) == 4 && Size < 4) {
    const Vec<float> quotient = convert<float>(as<int32_t>(a)) / convert<float>(as<int32_t>(b));
    return as<T>(convert<int32_t>(round<Rounding::Down>(quotient)));
  } else {
    return map_widened(
        a, b, [](auto x, auto y) LANEWISE_INLINE_LAMBDA { return floored_quotient<Size>(x, y); });
  }
}

template <class T>
__attribute__((noinline)) Vec<T> fmod_by_lane(Vec<T> a, Vec<T> b) {
  return map_lanes(a, b, [](T x, T y) {
    if constexpr (kIs<T, float>) return __builtin_fmodf(x, y);
    if constexpr (kIs<T, double>) return __builtin_fmod(x, y);
  });
}

/// C's fmod, which is exact and has the sign of a.
template <class T>
LANEWISE_INLINE Vec<T> truncated_remainder(Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kHasFma) {
    // Below this, the rounded quotient is right or one too high, and the FMA loses nothing.
    constexpr T kExactBelow = 1 / std::numeric_limits<T>::epsilon();
    const V divisor = abs(b);
    const V quotient = round<Rounding::TowardZero>(abs(a) / divisor);
    if (all((quotient < V(kExactBelow)) & (divisor < V(__builtin_inf())))) {
      const V rest = mul_add(-quotient, divisor, abs(a));
      return (rest + keep_if(rest < V(0), divisor)) | sign_bit(a);
    }
  }
  return fmod_by_lane(a, b);
}

/// Where a truncated remainder is on the wrong side of zero for a floored one.
template <class V>
LANEWISE_INLINE auto overshoots(V rest, V b) {
  return (rest != V(0)) & ((rest < V(0)) ^ (b < V(0)));
}

struct FloorDivide {
  template <class T>
  static LANEWISE_INLINE Vec<T> apply(Vec<T> a, Vec<T> b) {
    using V = Vec<T>;
    if constexpr (kIsFloat<V>) {
      // As Python does: take the remainder off first, and round away the error of that division.
      const V rest = truncated_remainder(a, b);
      const V nearly = ((a - rest) / b) - keep_if(overshoots(rest, b), V(1));
      const V floor = round<Rounding::Down>(nearly);
      const V whole = floor + keep_if(nearly - floor > V(0.5), V(1));
      return select(b == V(0), a / b, select(nearly == V(0), sign_bit(a ^ b), whole));
    } else {
      return keep_if(b != V(0), floored_quotient<sizeof(T)>(a, select(b == V(0), V(1), b)));
    }
  }
};

struct Remainder {
  template <class T>
  static LANEWISE_INLINE Vec<T> apply(Vec<T> a, Vec<T> b) {
    using V = Vec<T>;
    if constexpr (kIsFloat<V>) {
      const V rest = truncated_remainder(a, b);
      return select(rest == V(0), sign_bit(b), rest + keep_if(overshoots(rest, b), b));
    } else {
      const V divisor = select(b == V(0), V(1), b);
      return a - (floored_quotient<sizeof(T)>(a, divisor) * divisor);
    }
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
