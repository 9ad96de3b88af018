#pragma once

// Exponentials, as 2^n times a polynomial in a small remainder.

#include "simd/math/coefficients.h"
#include "simd/math/floats.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

// 2^n is built kHeadroom too high and the polynomial as much too low, so that one multiplication
// rounds subnormal results correctly.
template <class T>
struct ExpRange {
  using F = Float<T>;
  /// Adding this to n gives the `power_of_two` argument for 2^(n + kHeadroom).
  static constexpr T kRounder = F::kRounder + F::kBias + F::kHeadroom;
  /// Here that power is exactly 0, which spares -inf the slow arithmetic of underflow.
  static constexpr T kLowestExponent = -(F::kBias + F::kHeadroom);
  /// Above this, that power overflows.
  static constexpr T kHighestExponent = F::kBias - F::kHeadroom;
  static constexpr T kLowest = kLowestExponent * kLn2;
};

/// x = n ln(2) + remainder, with |remainder| <= ln(2) / 2.
template <class T>
struct ExpParts {
  /// n + the `rounder` that was asked for.
  Vec<T> biased;
  Vec<T> remainder;
};

template <class T>
LANEWISE_INLINE ExpParts<T> split_exp(Vec<T> x, T rounder = ExpRange<T>::kRounder) {
  using V = Vec<T>;
  constexpr auto& kParts = Coefficients<T>::kLn2;
  const V biased = mul_add(x, V(kLog2OfE), V(rounder));
  const V n = biased - rounder;
  return {biased, mul_add(n, V(-kParts[1]), mul_add(n, V(-kParts[0]), x))};
}

/// The same, once x is raised to where its exponential is exactly 0.
template <class T>
LANEWISE_INLINE ExpParts<T> split_clamped(Vec<T> x) {
  return split_exp(fast_max(Vec<T>(ExpRange<T>::kLowest), x));
}

/// e^r * down for a remainder r. `down` is a constant power of two.
template <class T>
LANEWISE_INLINE Vec<T> lowered_exp(Vec<T> r, T down = Float<T>::kDown) {
  const Vec<T> one(down);
  return mul_add(mul_add(polynomial(r, Coefficients<T>::kExp, down), r, one), r, one);
}

/// lowered * 2^(n + kHeadroom), for any n from kLowestExponent up, given n + ExpRange::kRounder.
template <class T>
LANEWISE_INLINE Vec<T> scale_up(Vec<T> lowered, Vec<T> biased) {
  using F = Float<T>;
  using Range = ExpRange<T>;
  const Vec<T> result = lowered * power_of_two(biased);
  const Mask<T> is_high = biased > Vec<T>(Range::kRounder + Range::kHighestExponent);
  if (!rarely(is_high)) return result;
  const Vec<T> high = lowered * power_of_two(biased - T{2 * F::kHeadroom}) * (F::kUp * F::kUp);
  const Mask<T> overflows = biased > Vec<T>(Range::kRounder + F::kBias + 1);
  return select(is_high, select(overflows, Vec<T>(F::kInfinity), high), result);
}

/// e^x for x <= 0 or NaN, within 2 ULP: the bits of `exp`, with no branch.
template <class T>
LANEWISE_INLINE Vec<T> exp_nonpositive(Vec<T> x) {
  const auto [biased, remainder] = split_clamped(x);
  return lowered_exp(remainder) * power_of_two(biased);
}

/// e^x for any x, within 2 ULP.
template <class T>
LANEWISE_INLINE Vec<T> exp(Vec<T> x) {
  const auto [biased, remainder] = split_clamped(x);
  return scale_up(lowered_exp(remainder), biased);
}

/// 2^x for any x, within 4 ULP. Exact for integers.
template <class T>
LANEWISE_INLINE Vec<T> exp2(Vec<T> x) {
  using Range = ExpRange<T>;
  constexpr T kDown = Float<T>::kDown;
  const Vec<T> bounded = fast_max(Vec<T>(Range::kLowestExponent), x);
  const Vec<T> biased = bounded + Range::kRounder;
  const Vec<T> r = bounded - (biased - Range::kRounder);
  return scale_up(mul_add(polynomial(r, Coefficients<T>::kExp2, kDown), r, Vec<T>(kDown)), biased);
}

/// 2^x where that is a normal number. 2^r = 1 + r P(r), and P has the given coefficients.
template <class T, size_t Terms>
LANEWISE_INLINE Vec<T> exp2_of_normal(Vec<T> x, const T (&coefficients)[Terms]) {
  constexpr T kRounder = Float<T>::kRounder + Float<T>::kBias;
  const Vec<T> biased = x + kRounder;
  const Vec<T> r = x - (biased - kRounder);
  return mul_add(polynomial(r, coefficients), r, Vec<T>(1)) * power_of_two(biased);
}

/// e^x - 1, given that 2^n is finite. The sign of a zero is lost.
template <class T>
LANEWISE_INLINE Vec<T> expm1_in_range(Vec<T> x) {
  using V = Vec<T>;
  constexpr T kRoundsToMinusOne = -40;
  const auto [biased, r] =
      split_exp(fast_max(V(kRoundsToMinusOne), x), Float<T>::kRounder + Float<T>::kBias);
  const V scale = power_of_two(biased);
  return mul_add(mul_add(r * r, polynomial(r, Coefficients<T>::kExp), r), scale, scale - T{1});
}

/// e^x - 1 for any x, within 4 ULP.
template <class T>
LANEWISE_INLINE Vec<T> expm1(Vec<T> x) {
  const Vec<T> result = expm1_in_range(x) | sign_bit(x);
  const Mask<T> is_high = x > Vec<T>(Float<T>::kBias * kLn2);
  return rarely(is_high) ? select(is_high, exp(x), result) : result;
}

}  // namespace
}  // namespace lanewise::simd
