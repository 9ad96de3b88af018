#pragma once

// The exponential of softmax, which spends 4 ULP to save a term of float32's polynomial.
//
// It comes in two halves. A loop that runs the first for several vectors before the second keeps
// more of them in flight than the processor would find by itself.

#include "simd/math/exp.h"

namespace lanewise::simd {
namespace {

/// The second half, after `split_clamped`.
template <class T>
LANEWISE_INLINE Vec<T> coarse_exp_of_parts(ExpParts<T> x) {
  constexpr T kDown = Float<T>::kDown;
  const Vec<T> r = x.remainder;
  if constexpr (kIs<T, float>) {
    const Vec<T> slope = polynomial(r, Coefficients<T>::kCoarseExp, kDown);
    return mul_add(slope, r, Vec<T>(kDown)) * power_of_two(x.biased);
  } else {
    return lowered_exp(r) * power_of_two(x.biased);
  }
}

/// e^x for x <= 0 or NaN, within 4 ULP. Exactly 1 at 0.
template <class T>
LANEWISE_INLINE Vec<T> coarse_exp(Vec<T> x) {
  return coarse_exp_of_parts(split_clamped(x));
}

}  // namespace
}  // namespace lanewise::simd
