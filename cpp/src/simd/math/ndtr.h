#pragma once

// The distribution function of the standard normal distribution.

#include "simd/math/coefficients.h"
#include "simd/math/exact.h"
#include "simd/math/exp.h"
#include "simd/math/floats.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

/// e^(-a^2 / 2) / Phi(-a), for a from 0 to where Phi(-a) underflows.
template <class T>
LANEWISE_INLINE Vec<T> ndtr_divisor(Vec<T> a) {
  using V = Vec<T>;
  using C = Coefficients<T>;
  // It is close to 2 + 2.5 a. Only the rest is fitted, so the ratio's rounding errors count little.
  const V ratio = polynomial(a, C::kNdtrNumerator) / polynomial(a, C::kNdtrDenominator);
  const V rest = mul_add(a, ratio, V(2));
  if constexpr (kHasFma) {
    return mul_add(a, V(2.5), rest);
  } else {
    // Unlike 2.5 a, these products are exact.
    return (a * T{2}) + ((a * T{0.5}) + rest);
  }
}

/// Phi(x) for any x, within 4 ULP down to underflow, and never outside [0, 1]. Exactly 1/2 at 0.
template <class T>
LANEWISE_INLINE Vec<T> ndtr(Vec<T> x) {
  using V = Vec<T>;
  // Here -a^2 / 2 is ExpRange::kLowest, whose power of two is exactly 0.
  constexpr auto kTailIsZero = static_cast<T>(kIs<T, float> ? 14.85 : 38.82);
  const V a = fast_min(V(kTailIsZero), abs(x));
  // The exponential would magnify the rounding of its argument hundreds of times.
  const auto [high, low] = exact_product(a, a * T{-0.5});
  const auto [biased, remainder] = split_exp(high);
  // The power of two comes last, so that a subnormal result is rounded once.
  const V tail = lowered_exp(remainder + low) / ndtr_divisor(a) * power_of_two(biased);
  return select(x > V(0), T{1} - tail, tail);
}

}  // namespace
}  // namespace lanewise::simd
