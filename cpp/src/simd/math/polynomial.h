#pragma once

// Evaluating the polynomials and split constants of coefficients.h.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

/// Horner's rule over every `Step`th coefficient from `First` on.
template <size_t First, size_t Step, class T, size_t Terms>
LANEWISE_INLINE Vec<T> horner(Vec<T> x, const T (&c)[Terms], T scale) {
  const Vec<T> term(c[First] * scale);
  if constexpr (First + Step < Terms) {
    return mul_add(horner<First + Step, Step>(x, c, scale), x, term);
  } else {
    return term;
  }
}

/// scale * (c[0] + c[1] x + ...). A constant power of two as `scale` is exact and costs nothing.
template <class T, size_t Terms>
LANEWISE_INLINE Vec<T> polynomial(Vec<T> x, const T (&c)[Terms], T scale = 1) {
  if constexpr (Terms <= 6) {
    return horner<0, 1>(x, c, scale);
  } else {
    // One long chain would wait on latency, so odd and even terms run side by side. The constant
    // term still comes last, which keeps the rounding error that of Horner's rule.
    const Vec<T> square = x * x;
    const Vec<T> rest = mul_add(horner<2, 2>(square, c, scale), x, horner<1, 2>(square, c, scale));
    return mul_add(rest, x, Vec<T>(c[0] * scale));
  }
}

/// x + x^3 P(x^2), the form of most odd functions near 0.
template <class T, size_t Terms>
LANEWISE_INLINE Vec<T> odd_polynomial(Vec<T> x, const T (&c)[Terms]) {
  const Vec<T> square = x * x;
  return mul_add(x * square, polynomial(square, c), x);
}

/// count * (parts[0] + parts[1]) + rest. An infinite count passes through.
template <class T>
LANEWISE_INLINE Vec<T> add_multiple(Vec<T> count, const T (&parts)[2], Vec<T> rest) {
  return mul_add(count, Vec<T>(parts[0]), mul_add(count, Vec<T>(parts[1]), rest));
}

}  // namespace
}  // namespace lanewise::simd
