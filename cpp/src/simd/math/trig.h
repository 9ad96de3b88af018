#pragma once

// Sine and cosine, from x = n pi / 2 + r with |r| <= pi / 4.

#include "simd/math/coefficients.h"
#include "simd/math/exact.h"
#include "simd/math/floats.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

/// Up to here, the parts of pi / 2 give r to full precision however much cancels.
template <class T>
constexpr T kLargestFastAngle = kIs<T, float> ? 0x1p16 : 0x1p20;

/// x - n pi / 2.
template <class T>
LANEWISE_INLINE Vec<T> minus_quarter_turns(Vec<T> x, Vec<T> n) {
  if constexpr (kIs<T, float> && !kHasFma) {
    // Few enough bits for exact float products would take too many parts.
    return pack_floats(minus_quarter_turns(low_doubles(x), low_doubles(n)),
                       minus_quarter_turns(high_doubles(x), high_doubles(n)));
  } else {
    for (const T part : Coefficients<T>::kHalfPi) x = mul_add(n, Vec<T>(-part), x);
    return x;
  }
}

/// sin(a + QuarterTurns * pi / 2) for a from 0 to kLargestFastAngle.
template <int QuarterTurns, class T>
LANEWISE_INLINE Vec<T> turned_sine(Vec<T> a) {
  using V = Vec<T>;
  using C = Coefficients<T>;
  constexpr T kTwoOverPi = 0.6366197723675813431;
  constexpr T kRounder = Float<T>::kRounder + QuarterTurns;
  constexpr int kSignPosition = (8 * sizeof(T)) - 1;
  const V biased = mul_add(a, V(kTwoOverPi), V(kRounder));
  const V r = minus_quarter_turns(a, biased - kRounder);
  const V square = r * r;
  const V cosine = mul_add(polynomial(square, C::kCos), square, V(1));
  const auto quadrant = bits_of(biased);
  const V magnitude =
      select((quadrant & 1U) == decltype(quadrant)(0), odd_polynomial(r, C::kSin), cosine);
  return magnitude ^ sign_bit(as<T>(quadrant << (kSignPosition - 1)));
}

/// Replaces the lanes of `result` whose angle is too large with the C library's answer.
template <class T>
__attribute__((noinline)) Vec<T> redo_large_angles(Vec<T> x, Vec<T> result, bool is_cosine) {
  for (int lane = 0; lane < Vec<T>::kLanes; ++lane) {
    const T angle = x.raw[lane];
    const T size = angle < 0 ? -angle : angle;
    // The library would set errno for an infinity, whose lane is already NaN.
    if (size > kLargestFastAngle<T> && size < Float<T>::kInfinity) {
      if constexpr (kIs<T, float>) {
        result.raw[lane] = is_cosine ? __builtin_cosf(angle) : __builtin_sinf(angle);
      } else {
        result.raw[lane] = is_cosine ? __builtin_cos(angle) : __builtin_sin(angle);
      }
    }
  }
  return result;
}

/// sin(x) for any x, within 4 ULP. Slow above kLargestFastAngle.
template <class T>
LANEWISE_INLINE Vec<T> sin(Vec<T> x) {
  const Vec<T> result = turned_sine<0>(abs(x)) ^ sign_bit(x);
  return rarely(abs(x) > Vec<T>(kLargestFastAngle<T>)) ? redo_large_angles(x, result, false)
                                                       : result;
}

/// cos(x) for any x, within 4 ULP. Slow above kLargestFastAngle.
template <class T>
LANEWISE_INLINE Vec<T> cos(Vec<T> x) {
  const Vec<T> result = turned_sine<1>(abs(x));
  return rarely(abs(x) > Vec<T>(kLargestFastAngle<T>)) ? redo_large_angles(x, result, true)
                                                       : result;
}

}  // namespace
}  // namespace lanewise::simd
