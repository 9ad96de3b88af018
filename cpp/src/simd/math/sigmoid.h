#pragma once

// The S-shaped functions that one exponential and one division give.

#include "simd/math/coefficients.h"
#include "simd/math/exp.h"
#include "simd/math/floats.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

/// tanh(x) for any x, within 4 ULP, and never outside [-1, 1].
template <class T>
LANEWISE_INLINE Vec<T> tanh(Vec<T> x) {
  using V = Vec<T>;
  constexpr T kRoundsToOne = 20;
  constexpr T kRounder = Float<T>::kRounder + Float<T>::kBias;
  // The addition formula on x = n ln(2) / 2 + r, where tanh(n ln(2) / 2) = (2^n - 1) / (2^n + 1).
  // One part of ln(2) is enough, since tanh flattens faster than the error in r grows.
  const V bounded = fast_min(V(kRoundsToOne), fast_max(V(-kRoundsToOne), x));
  const V biased = mul_add(bounded, V(2 * kLog2OfE), V(kRounder));
  const V r = mul_add(biased - kRounder, V(-kLn2 / 2), bounded);
  // Both tanh(r) and 2^n - 1 are in the form that keeps the sign of -0.
  const V square = r * r;
  const V t = r * mul_add(polynomial(square, Coefficients<T>::kTanh), square, V(1));
  const V below = -(T{1} - power_of_two(biased));
  const V above = T{1} + power_of_two(biased);
  return mul_add(above, t, below) / mul_add(below, t, above);
}

/// x clamped to where `sigmoid_of_parts` works, which gives exactly 0 and 1 at the ends.
template <class T>
LANEWISE_INLINE Vec<T> within_sigmoid_range(Vec<T> x) {
  constexpr T kRoundsToOne = 40;
  return fast_min(Vec<T>(kRoundsToOne), fast_max(Vec<T>(ExpRange<T>::kLowest), x));
}

template <class T>
LANEWISE_INLINE Vec<T> sigmoid_of_parts(ExpParts<T> x) {
  // e^r = (c + r) / (c - r) for c = r coth(r / 2). That is even, so its polynomial is short, and
  // the division merges with the one in e^x / (e^x + 1).
  const Vec<T> r = x.remainder;
  const Vec<T> square = r * r;
  const Vec<T> c = mul_add(polynomial(square, Coefficients<T>::kSigmoid), square, Vec<T>(2));
  const Vec<T> rising = (c + r) * power_of_two(x.biased);
  return rising / mul_add(c - r, Vec<T>(Float<T>::kUp), rising);
}

/// 1 / (1 + e^-x) for any x, within 4 ULP, and never outside [0, 1].
template <class T>
LANEWISE_INLINE Vec<T> sigmoid(Vec<T> x) {
  return sigmoid_of_parts(split_exp(within_sigmoid_range(x)));
}

}  // namespace
}  // namespace lanewise::simd
