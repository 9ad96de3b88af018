#pragma once

// The functions of simd/math/math.h, as ops.

#include "simd/math/math.h"
#include "ukernels/elementwise/functor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

#define LANEWISE_FUNCTOR(Name, function)                \
  struct Name {                                         \
    template <class... V>                               \
    static LANEWISE_INLINE auto apply(V... arguments) { \
      return simd::function(arguments...);              \
    }                                                   \
  }

LANEWISE_FUNCTOR(Exp, exp);
LANEWISE_FUNCTOR(Exp2, exp2);
LANEWISE_FUNCTOR(Expm1, expm1);
LANEWISE_FUNCTOR(Log, log);
LANEWISE_FUNCTOR(Log2, log2);
LANEWISE_FUNCTOR(Log10, log10);
LANEWISE_FUNCTOR(Log1p, log1p);
LANEWISE_FUNCTOR(Sin, sin);
LANEWISE_FUNCTOR(Cos, cos);
LANEWISE_FUNCTOR(Arcsin, arcsin);
LANEWISE_FUNCTOR(Arccos, arccos);
LANEWISE_FUNCTOR(Arctan, arctan);
LANEWISE_FUNCTOR(Tanh, tanh);
LANEWISE_FUNCTOR(Rsqrt, rsqrt);
LANEWISE_FUNCTOR(Erf, erf);
LANEWISE_FUNCTOR(Ndtr, ndtr);
LANEWISE_FUNCTOR(Sigmoid, sigmoid);
LANEWISE_FUNCTOR(Softplus, softplus);
LANEWISE_FUNCTOR(Silu, silu);
LANEWISE_FUNCTOR(HardSwish, hard_swish);
LANEWISE_FUNCTOR(Gelu, gelu);
LANEWISE_FUNCTOR(GeluTanh, gelu_tanh);
LANEWISE_FUNCTOR(Arctan2, arctan2);
LANEWISE_FUNCTOR(Elu, elu);
LANEWISE_FUNCTOR(Swish, swish);

#undef LANEWISE_FUNCTOR

/// Integers wrap. Callers refuse negative exponents of integers beforehand.
struct Power {
  template <class T>
  static LANEWISE_INLINE Vec<T> apply(Vec<T> base, Vec<T> exponent) {
    using V = Vec<T>;
    if constexpr (kIsFloat<V>) {
      return power(base, exponent);
    } else {
      using U = Vec<Unsigned<sizeof(T)>>;
      V result = 1;
      for (U bits = U::from(exponent.raw); any(bits != U(0)); bits = bits >> 1) {
        result = select((bits & 1) == U(0), result, result * base);
        base = base * base;
      }
      return result;
    }
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
