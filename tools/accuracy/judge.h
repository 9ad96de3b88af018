#pragma once

// How wrong one result is.

#include <algorithm>
#include <cmath>
#include <limits>

#include "functions.h"

namespace accuracy {

struct Rule {
  const char* name;
  double bound;
  bool has_absolute_bound;
};

#define LANEWISE_RULE(name, bound, has_absolute_bound) {#name, bound, has_absolute_bound},
constexpr Rule kRules[] = {LANEWISE_FUNCTIONS(LANEWISE_RULE)};
#undef LANEWISE_RULE

constexpr const Rule& rule_of(Function function) { return kRules[static_cast<size_t>(function)]; }
constexpr bool is_unary(Function function) { return function < Function::arctan2; }

constexpr bool takes_nonpositive(Function function) {
  return function == Function::exp_nonpositive || function == Function::coarse_exp;
}

constexpr bool stays_within_one(Function function) {
  return function == Function::sin || function == Function::cos || function == Function::tanh ||
         function == Function::erf || function == Function::ndtr || function == Function::sigmoid ||
         takes_nonpositive(function);
}

/// Errors count in ULP, but in nothing finer than this. Four such units are the absolute bound.
template <class T>
constexpr T smallest_unit(Function function) {
  using Limits = std::numeric_limits<T>;
  return rule_of(function).has_absolute_bound ? Limits::epsilon() / 2 : Limits::denorm_min();
}

/// The error in units. A wrong sign, NaN, infinity or zero is infinitely wrong.
template <class T>
double error_of(Function function, T result, long double exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (std::isnan(exact) || std::isnan(result))
    return std::isnan(exact) && std::isnan(result) ? 0 : kWrong;
  if (std::signbit(exact) != std::signbit(result)) return kWrong;
  if (exact == 0) return result == 0 ? 0 : kWrong;
  if (stays_within_one(function) && std::fabs(result) > 1) return kWrong;

  // Rounding treats infinity as the next power of two after the largest number.
  static const long double overflow = std::ldexp(1.0L, Limits::max_exponent);
  if (std::fabs(exact) >= overflow) return std::isinf(result) ? 0 : kWrong;
  const long double size = std::isinf(result) ? overflow : std::fabs(result);
  const long double ulp =
      std::ldexp(static_cast<long double>(Limits::epsilon()), std::ilogb(exact));
  const long double unit = std::max<long double>(ulp, smallest_unit<T>(function));
  return static_cast<double>(std::fabs(size - std::fabs(exact)) / unit);
}

/// The largest error so far, and its arguments.
struct Worst {
  void update(double new_error, double x, double y) {
    if (new_error > error) *this = {new_error, x, y};
  }

  /// Even a correctly rounded result can be this far off.
  double error = 0.5;
  double first = 0;
  double second = 0;
};

}  // namespace accuracy
