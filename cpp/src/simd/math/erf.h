#pragma once

// The error function, and the tail of the normal distribution.

#include "simd/math/coefficients.h"
#include "simd/math/exp.h"
#include "simd/math/floats.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

/// erfc(a) for a >= 1, with a small absolute error.
LANEWISE_INLINE Vec<float> erfc_from_one(Vec<float> a) {
  constexpr float kNegligible = 4;
  const Vec<float> t = fast_min(Vec<float>(kNegligible), a) - 1.0F;
  return exp2_of_normal(polynomial(t, Coefficients<float>::kErfcExponent),
                        Coefficients<float>::kExp2);
}

LANEWISE_INLINE Vec<double> erfc_from_one(Vec<double> a) {
  using C = Coefficients<double>;
  constexpr double kNegligible = 6;
  const Vec<double> t = fast_min(Vec<double>(kNegligible), a);
  const Vec<double> ratio = polynomial(t, C::kErfcNumerator) / polynomial(t, C::kErfcDenominator);
  return exp_nonpositive(-t * t) * ratio;
}

/// erf(x) for any x, within 4 ULP.
template <class T>
LANEWISE_INLINE Vec<T> erf(Vec<T> x) {
  const Vec<T> a = abs(x);
  const Vec<T> central = mul_add(a, polynomial(a * a, Coefficients<T>::kErf), a);
  return select(a < Vec<T>(1), central, T{1} - erfc_from_one(a)) | sign_bit(x);
}

/// Beyond this, a Phi(-a) is far below the absolute error that GELU may have.
template <class T>
constexpr T kNormalTailEnd = kIs<T, float> ? 6 : 9;

/// Phi(-a) for a from 0 to kNormalTailEnd, with a small absolute error.
LANEWISE_INLINE Vec<float> normal_tail(Vec<float> a) {
  using C = Coefficients<float>;
  return exp2_of_normal(mul_add(a, polynomial(a, C::kGeluExponent), Vec<float>(-1)), C::kExp2);
}

LANEWISE_INLINE Vec<double> normal_tail(Vec<double> a) {
  using C = Coefficients<double>;
  const Vec<double> ratio = polynomial(a, C::kGeluNumerator) / polynomial(a, C::kGeluDenominator);
  return exp_nonpositive(a * a * -0.5) * ratio;
}

}  // namespace
}  // namespace lanewise::simd
