#pragma once

// Activations. Each takes any x, passes NaN through and gives its limit at an infinity. "Within the
// activation bound" means within 4 ULP, or an absolute error of 2^-22 (2^-51 for doubles).

#include "simd/math/coefficients.h"
#include "simd/math/erf.h"
#include "simd/math/exact.h"
#include "simd/math/exp.h"
#include "simd/math/floats.h"
#include "simd/math/log.h"
#include "simd/math/sigmoid.h"

namespace lanewise::simd {
namespace {

/// ln(1 + e^x), within the activation bound.
template <class T>
LANEWISE_INLINE Vec<T> softplus(Vec<T> x) {
  const Vec<T> decay = exp_nonpositive(x | Vec<T>(-0.0));
  return fast_max(Vec<T>(0), x) + log1p_with(decay, Coefficients<T>::kSoftplus);
}

/// x sigmoid(x), within the activation bound.
template <class T>
LANEWISE_INLINE Vec<T> silu(Vec<T> x) {
  // The sigmoid is 0 at this bound, and -inf times 0 would be NaN.
  const Vec<T> bounded = fast_max(Vec<T>(ExpRange<T>::kLowest), x);
  return bounded * sigmoid(x);
}

/// x sigmoid(beta x) for a finite beta, within the activation bound.
template <class T>
LANEWISE_INLINE Vec<T> swish(Vec<T> x, Vec<T> beta) {
  using V = Vec<T>;
  // For a small beta, a large x would magnify the rounding of beta x past the absolute bound.
  const auto [high, low] = exact_product(keep_if(beta != V(0), x), beta);
  ExpParts<T> parts = split_exp(within_sigmoid_range(high));
  parts.remainder = parts.remainder + keep_if(abs(low) < V(0x1p-10), low);
  const V gate = sigmoid_of_parts(parts);
  return select(gate == V(0), sign_bit(x), x * gate);
}

/// x where x > 0, else alpha (e^x - 1), within the activation bound.
template <class T>
LANEWISE_INLINE Vec<T> elu(Vec<T> x, Vec<T> alpha) {
  return select(x > Vec<T>(0), x, alpha * (expm1_in_range(x) | sign_bit(x)));
}

/// x clip(x + 3, 0, 6) / 6, within 4 ULP. Exactly x from 3 up.
template <class T>
LANEWISE_INLINE Vec<T> hard_swish(Vec<T> x) {
  const Vec<T> bounded = fast_max(Vec<T>(-3), x);
  return bounded * (fast_min(Vec<T>(6), bounded + T{3}) * (T{1} / 6));
}

/// x Phi(x), within the activation bound.
template <class T>
LANEWISE_INLINE Vec<T> gelu(Vec<T> x) {
  // max(x, 0) - |x| Phi(-|x|): the errors of the second term are small where the first is large.
  const Vec<T> a = keep_if(abs(x) < Vec<T>(kNormalTailEnd<T>), abs(x));
  return mul_add(-a, normal_tail(a), fast_max(Vec<T>(0), x)) | sign_bit(x);
}

/// x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2, within the activation bound.
template <class T>
LANEWISE_INLINE Vec<T> gelu_tanh(Vec<T> x) {
  using V = Vec<T>;
  // (1 + tanh(u)) / 2 = sigmoid(2 u), which does not cancel.
  constexpr double kLinear = 1.5957691216057307118;
  constexpr double kCubic = kLinear * 0.044715;
  constexpr T kGateIsZero = -32;
  const V bounded = fast_max(V(kGateIsZero), x);
  return bounded * sigmoid(x * mul_add(x * x, V(kCubic), V(kLinear)));
}

}  // namespace
}  // namespace lanewise::simd
