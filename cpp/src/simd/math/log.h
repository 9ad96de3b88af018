#pragma once

// Logarithms, from x = 2^exponent * (1 + fraction) with 1 + fraction between sqrt(1/2) and sqrt(2).

#include "simd/math/coefficients.h"
#include "simd/math/floats.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

template <class T>
struct LogParts {
  Vec<T> exponent;
  Vec<T> fraction;
};

/// The bits of x, moved so that the exponent field steps at sqrt(2) instead of at 2.
template <class T>
LANEWISE_INLINE auto centred_bits(Vec<T> x) {
  constexpr T kSqrtHalf = 0.7071067811865475244;
  return bits_of(x) + (bits_of(Vec<T>(1)) - bits_of(Vec<T>(kSqrtHalf)));
}

/// The exponent of x's LogParts, in the place of an exponent field but with no bias.
template <class T>
LANEWISE_INLINE auto exponent_field(Vec<T> x) {
  return (centred_bits(x) & bits_of(Vec<T>(Float<T>::kInfinity))) - bits_of(Vec<T>(1));
}

/// For a positive normal x.
template <class T>
LANEWISE_INLINE LogParts<T> split_normal(Vec<T> x) {
  using F = Float<T>;
  const Vec<T> biased = as<T>(centred_bits(x) >> F::kFractionBits) | Vec<T>(F::kRounder);
  return {biased - (F::kRounder + F::kBias), as<T>(bits_of(x) - exponent_field(x)) - T{1}};
}

/// The logarithm of zero, infinity, a negative number or NaN.
template <class T>
LANEWISE_INLINE Vec<T> log_of_special(Vec<T> x) {
  using V = Vec<T>;
  return select(x == V(0), V(-Float<T>::kInfinity), select(x < V(0), V(Float<T>::kNan), x));
}

/// For any x. Where the logarithm is not finite, the exponent holds it and the fraction is finite.
template <class T>
LANEWISE_INLINE LogParts<T> split_log(Vec<T> x) {
  using V = Vec<T>;
  using F = Float<T>;
  const Mask<T> is_below_infinity = x < V(F::kInfinity);
  if (!rarely(~(is_below_infinity & (x >= V(F::kMinNormal))))) return split_normal(x);
  const Mask<T> is_subnormal = x < V(F::kMinNormal);
  const Mask<T> is_finite = is_below_infinity & (x > V(0));
  const auto [exponent, fraction] = split_normal(select(is_subnormal, x * F::kUp, x));
  return {select(is_finite, exponent - keep_if(is_subnormal, V(F::kHeadroom)), log_of_special(x)),
          keep_if(is_finite, fraction)};
}

/// ln(1 + f), where 2 atanh(s) = 2 s + s^3 P(s^2) and P has the given coefficients.
template <class T, size_t Terms>
LANEWISE_INLINE Vec<T> log1p_with(Vec<T> f, const T (&coefficients)[Terms]) {
  // ln(1 + f) = 2 atanh(s), and 2 s = f - s f: the leading term is exact, unlike s.
  const Vec<T> s = f / (f + T{2});
  const Vec<T> square = s * s;
  return mul_add(s, mul_add(square, polynomial(square, coefficients), -f), f);
}

/// ln(x) for any x, within 2 ULP.
template <class T>
LANEWISE_INLINE Vec<T> log(Vec<T> x) {
  using C = Coefficients<T>;
  const auto [exponent, fraction] = split_log(x);
  return add_multiple(exponent, C::kLn2, log1p_with(fraction, C::kLog));
}

/// log2(x) for any x, within 4 ULP. Exact for powers of two.
template <class T>
LANEWISE_INLINE Vec<T> log2(Vec<T> x) {
  const auto [exponent, fraction] = split_log(x);
  return mul_add(log1p_with(fraction, Coefficients<T>::kLog), Vec<T>(kLog2OfE), exponent);
}

/// log10(x) for any x, within 4 ULP. Exact for the powers of ten that T holds exactly.
template <class T>
LANEWISE_INLINE Vec<T> log10(Vec<T> x) {
  using C = Coefficients<T>;
  constexpr T kLog10OfE = 0.4342944819032518277;
  const auto [exponent, fraction] = split_log(x);
  return add_multiple(exponent, C::kLog10Of2, log1p_with(fraction, C::kLog) * kLog10OfE);
}

/// ln(1 + x) for any x, within 4 ULP.
template <class T>
LANEWISE_INLINE Vec<T> log1p(Vec<T> x) {
  using V = Vec<T>;
  using C = Coefficients<T>;
  // The rounded sum only picks the exponent e. The fraction is x / 2^e + (1 / 2^e - 1), where
  // 1 / 2^e goes by way of 4 / 2^e, which is always normal.
  const V sum = x + T{1};
  const auto field = exponent_field(sum);
  const V offset = mul_add(as<T>(bits_of(V(4)) - field), V(0.25), V(-1));
  const V rest = log1p_with(as<T>(bits_of(x) - field) + offset, C::kLog);
  const V result = add_multiple(split_normal(sum).exponent, C::kLn2, rest) | sign_bit(x);
  const Mask<T> is_special = ~((sum > V(0)) & (sum < V(Float<T>::kInfinity)));
  return rarely(is_special) ? select(is_special, log_of_special(sum), result) : result;
}

}  // namespace
}  // namespace lanewise::simd
