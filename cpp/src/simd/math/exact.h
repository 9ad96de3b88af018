#pragma once

// Sums and products together with their rounding errors.

#include "simd/math/floats.h"

namespace lanewise::simd {
namespace {

/// A number with twice the precision of T, as high + low.
template <class T>
struct Wide {
  Vec<T> high;
  Vec<T> low;
};

/// a + b, where |a| >= |b| or a is 0.
template <class T>
LANEWISE_INLINE Wide<T> exact_sum(Vec<T> a, Vec<T> b) {
  const Vec<T> sum = a + b;
  return {sum, (a - sum) + b};
}

/// v rounded to half of its digits, so that a product of two such is exact.
template <class T>
LANEWISE_INLINE Vec<T> leading_half(Vec<T> v) {
  using Bits = typename Float<T>::Bits;
  constexpr Bits kLastKept = Bits{1} << ((Float<T>::kFractionBits / 2) + 1);
  return as<T>((bits_of(v) + (kLastKept / 2)) & ~(kLastKept - 1));
}

/// a * b, away from overflow and underflow.
template <class T>
LANEWISE_INLINE Wide<T> exact_product(Vec<T> a, Vec<T> b) {
  const Vec<T> product = a * b;
  if constexpr (kHasFma) {
    return {product, mul_add(a, b, -product)};
  } else {
    const Vec<T> a_high = leading_half(a);
    const Vec<T> b_high = leading_half(b);
    const Vec<T> a_low = a - a_high;
    const Vec<T> b_low = b - b_high;
    return {product,
            ((a_high * b_high) - product) + (a_high * b_low) + (a_low * b_high) + (a_low * b_low)};
  }
}

/// The low and the high lanes of floats, as doubles.
LANEWISE_INLINE Vec<double> low_doubles(Vec<float> v) { return widen<double>(v); }
LANEWISE_INLINE Vec<double> high_doubles(Vec<float> v) { return widen<double>(swap_halves(v)); }

}  // namespace
}  // namespace lanewise::simd
