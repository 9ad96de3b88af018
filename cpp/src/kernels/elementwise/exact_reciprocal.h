#pragma once

// Multiplications that give a division's bits, several times sooner.

#include <cmath>
#include <limits>
#include <optional>

namespace lanewise {

/// 1 / divisor, if that is exact.
template <class T>
std::optional<T> exact_reciprocal(T divisor) {
  int exponent = 0;
  const bool is_power_of_two = std::abs(std::frexp(divisor, &exponent)) == T{0.5};
  if (!is_power_of_two || !std::isnormal(divisor) || !std::isnormal(1 / divisor))
    return std::nullopt;
  return 1 / divisor;
}

template <class T>
struct ReciprocalParts {
  T high;
  T low;
};

/// Parts for which x * high + x * low is nearly always x / divisor, if the first product is fused
/// with the sum. For an 8-bit integer x that product is exact, and need not be.
template <class T>
std::optional<ReciprocalParts<T>> reciprocal_parts(T divisor) {
  // Keeps every product well away from overflow and underflow.
  if (!(std::abs(divisor) > T{0x1p-60} && std::abs(divisor) < T{0x1p60})) return std::nullopt;
  constexpr int kHighBits = std::numeric_limits<T>::digits - 8;
  int exponent = 0;
  const T fraction = std::frexp(1 / divisor, &exponent);
  // Strictly toward zero, so that the parts have one sign, which then is that of a zero quotient.
  const T steps = std::trunc(std::nextafter(std::ldexp(fraction, kHighBits), T{0}));
  const T high = std::ldexp(steps, exponent - kHighBits);
  return ReciprocalParts<T>{high, std::fma(-high, divisor, T{1}) / divisor};
}

}  // namespace lanewise
