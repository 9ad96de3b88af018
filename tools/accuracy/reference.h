#pragma once

// What each function should give, from the C library in a wider type R. Nothing here is shared with
// the code under test.

#include <cmath>

#include "functions.h"

namespace accuracy {

template <class R>
inline R reference_sigmoid(R x) {
  const R decay = std::exp(-std::fabs(x));
  return (x < 0 ? decay : 1) / (1 + decay);
}

/// Phi(x), given z = -x / sqrt(2) as rounded. The lower tail magnifies that rounding x^2 times,
/// through its factor e^(-z^2), so that factor is corrected to e^(-x^2 / 2).
template <class R>
inline R reference_ndtr(R x, R z) {
  const R rough = std::erfc(z) / 2;
  if (x > -1 || rough == 0) return rough;
  const R half_square = x * x / 2;
  return rough * (1 + (std::fma(z, z, -half_square) - std::fma(x, x / 2, -half_square)));
}

/// x * gate, with its limit where x is infinite and the gate is closed.
template <class R>
inline R gated(R x, R gate) {
  return (gate == 0 ? std::copysign(R{0}, x) : x) * gate;
}

template <class R>
inline __attribute__((always_inline)) R reference(Function function, R x, R y) {
  constexpr auto kSqrtHalf = static_cast<R>(0.707106781186547524400844362104849039L);
  constexpr auto kSqrt8OverPi = static_cast<R>(1.595769121605730711759784239737527474L);
  constexpr auto kCubic = static_cast<R>(0.044715L);
  switch (function) {
    case Function::exp:
    case Function::exp_nonpositive:
    case Function::coarse_exp:
      return std::exp(x);
    case Function::exp2:
      return std::exp2(x);
    case Function::expm1:
      return std::expm1(x);
    case Function::log:
      return std::log(x);
    case Function::log2:
      return std::log2(x);
    case Function::log10:
      return std::log10(x);
    case Function::log1p:
      return std::log1p(x);
    case Function::sin:
      return std::sin(x);
    case Function::cos:
      return std::cos(x);
    case Function::arcsin:
      return std::asin(x);
    case Function::arccos:
      return std::acos(x);
    case Function::arctan:
      return std::atan(x);
    case Function::tanh:
      return std::tanh(x);
    case Function::erf:
      return std::erf(x);
    case Function::ndtr:
      return reference_ndtr(x, -x * kSqrtHalf);
    case Function::rsqrt:
      return 1 / std::sqrt(x);
    case Function::sigmoid:
      return reference_sigmoid(x);
    case Function::hard_swish:
      return gated(x, x <= -3 ? 0 : x >= 3 ? 1 : (x + 3) / 6);
    case Function::softplus:
      return (x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(x)));
    case Function::silu:
      return gated(x, reference_sigmoid(x));
    case Function::gelu:
      return gated(x, std::erfc(-x * kSqrtHalf) / 2);
    case Function::gelu_tanh:
      return gated(x, reference_sigmoid(kSqrt8OverPi * (x + (kCubic * x * x * x))));
    case Function::arctan2:
      return std::atan2(x, y);
    case Function::power:
      return std::pow(x, y);
    case Function::swish:
      return gated(x, reference_sigmoid(y == 0 ? 0 : x * y));
    case Function::elu:
      return x > 0 ? x : y * std::expm1(x);
    case Function::kCount:
      break;
  }
  return NAN;
}

}  // namespace accuracy
