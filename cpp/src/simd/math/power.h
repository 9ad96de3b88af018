#pragma once

// Powers. x^y = e^(y ln(x)) magnifies the error of the logarithm by up to the largest exponent, so
// floats work in double precision, and doubles in pairs of doubles.

#include "simd/math/coefficients.h"
#include "simd/math/exact.h"
#include "simd/math/exp.h"
#include "simd/math/floats.h"
#include "simd/math/log.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

/// 1 / sqrt(x) for any x, within 2 ULP.
template <class T>
LANEWISE_INLINE Vec<T> rsqrt(Vec<T> x) {
  return T{1} / sqrt(x);
}

/// ln(x) for a positive finite x, to about 2^-63 of itself.
LANEWISE_INLINE Wide<double> wide_log(Vec<double> x) {
  using V = Vec<double>;
  using C = Coefficients<double>;
  const auto [exponent, f] = split_log(x);

  // ln(1 + f) = 2 atanh(s + s_low), for s + s_low = f / (2 + f).
  const auto divisor = exact_sum(V(2), f);
  const V s = f / divisor.high;
  const auto back = exact_product(s, divisor.high);
  const V shortfall = mul_add(-s, divisor.low, (f - back.high) - back.low);
  const auto square = exact_product(s, s);
  const V z = square.high;
  // s_low = shortfall (1 - s) / 2, and the slope of 2 atanh is 2 (1 + z + z^2 + ...).
  const V from_s_low = shortfall * (1.0 - s) * mul_add(z, z + 1.0, V(1));

  // 2 atanh(s) = 2 s + s^3 (2/3 + z P(z)).
  const auto cube = exact_product(z, s);
  const auto factor = exact_sum(V(C::kTwoThirds[0]), z * polynomial(z, C::kLogTail));
  const auto rest = exact_product(cube.high, factor.high);
  const V rest_low = mul_add(mul_add(square.low, s, cube.low), factor.high,
                             mul_add(cube.high, factor.low + C::kTwoThirds[1], rest.low));

  const auto leading = exact_sum(exponent * C::kLn2[0], s + s);
  const auto sum = exact_sum(leading.high, rest.high);
  const V low = (from_s_low + rest_low) + (leading.low + sum.low);
  return exact_sum(sum.high, mul_add(exponent, V(C::kLn2[1]), low));
}

/// e^x. Its error before the last rounding is under 2^-54, so a result that is a double is exact.
LANEWISE_INLINE Vec<double> wide_exp(Wide<double> x) {
  using V = Vec<double>;
  using C = Coefficients<double>;
  using Range = ExpRange<double>;
  const V high = fast_max(V(Range::kLowest), x.high);
  const V low = keep_if(high == x.high, x.low);
  const V biased = mul_add(high, V(kLog2OfE), V(Range::kRounder));
  const V n = biased - Range::kRounder;
  const auto [r, r_low] =
      exact_sum(mul_add(n, V(-C::kLn2[0]), high), mul_add(n, V(-C::kLn2[1]), low));
  const auto linear = exact_sum(V(1), r);
  const V small = mul_add(r_low, linear.high, linear.low);
  const V rest = mul_add(r * r, polynomial(r, C::kExpForPower), small);
  return scale_up((linear.high + rest) * Float<double>::kDown, biased);
}

/// From this size of y on, x^y is 0 or infinite for every x but 1.
constexpr double kHugeExponent = 0x1p64;

/// x^y for a positive finite x and |y| < kHugeExponent.
LANEWISE_INLINE Vec<double> positive_power(Vec<double> x, Vec<double> y) {
  const Wide<double> logarithm = wide_log(x);
  const Wide<double> product = exact_product(y, logarithm.high);
  return wide_exp({product.high, mul_add(y, logarithm.low, product.low)});
}

LANEWISE_INLINE Vec<float> positive_power(Vec<float> x, Vec<float> y) {
  using V = Vec<double>;
  using C = Coefficients<double>;
  const auto in_doubles = [](V base, V times) LANEWISE_INLINE_LAMBDA {
    const auto [exponent, f] = split_normal(base);
    const V logarithm = mul_add(log1p_with(f, C::kLogForFloat), V(kLog2OfE), exponent);
    // Far outside the range of floats, and far inside that of doubles.
    const V bounded = fast_min(V(200), fast_max(V(-200), times * logarithm));
    return exp2_of_normal(bounded, C::kExp2ForFloat);
  };
  return pack_floats(in_doubles(low_doubles(x), low_doubles(y)),
                     in_doubles(high_doubles(x), high_doubles(y)));
}

/// x^y by the rules of C99, given what `positive_power` made of |x| and y.
template <class T>
LANEWISE_INLINE Vec<T> apply_power_rules(Vec<T> x, Vec<T> y, Vec<T> result) {
  using V = Vec<T>;
  const V infinity(Float<T>::kInfinity);
  const V size = abs(x);
  const Mask<T> is_extreme = (size == V(0)) | (size == infinity) | (abs(y) >= V(kHugeExponent));
  result = select(is_extreme, keep_if((size > V(1)) ^ (y < V(0)), infinity), result);
  result = select(size == V(1), V(1), result);

  const V half = y * T{0.5};
  const Mask<T> is_whole = round<Rounding::TowardZero>(y) == y;
  const Mask<T> is_odd = is_whole & (round<Rounding::TowardZero>(half) != half);
  result = result | keep_if(is_odd, sign_bit(x));

  const Mask<T> is_complex = (x < V(0)) & (size < infinity) & ~is_whole;
  result = select(is_complex | is_nan(x) | is_nan(y), V(Float<T>::kNan), result);
  return select((y == V(0)) | (x == V(1)), V(1), result);
}

/// x^y for any x and y, within 4 ULP. With a whole y, a result that T can hold is exact.
template <class T>
LANEWISE_INLINE Vec<T> power(Vec<T> x, Vec<T> y) {
  using V = Vec<T>;
  const V result = positive_power(abs(x), y);
  const Mask<T> is_plain = (x > V(0)) & (x < V(Float<T>::kInfinity)) & (abs(y) < V(kHugeExponent));
  return rarely(~is_plain) ? apply_power_rules(x, y, result) : result;
}

}  // namespace
}  // namespace lanewise::simd
