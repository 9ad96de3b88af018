#pragma once

// The functions under test, as loops over arrays. loops.cpp defines them once per ISA.

#include <cstddef>

/// X(name, bound in ULP, whether the absolute bound of activations also passes).
#define LANEWISE_UNARY_FUNCTIONS(X) \
  X(exp, 2, false)                  \
  X(exp_nonpositive, 2, false)      \
  X(coarse_exp, 4, false)           \
  X(exp2, 4, false)                 \
  X(expm1, 4, false)                \
  X(log, 2, false)                  \
  X(log2, 4, false)                 \
  X(log10, 4, false)                \
  X(log1p, 4, false)                \
  X(sin, 4, false)                  \
  X(cos, 4, false)                  \
  X(arcsin, 4, false)               \
  X(arccos, 4, false)               \
  X(arctan, 4, false)               \
  X(tanh, 4, false)                 \
  X(erf, 4, false)                  \
  X(ndtr, 4, false)                 \
  X(rsqrt, 2, false)                \
  X(sigmoid, 4, false)              \
  X(hard_swish, 4, false)           \
  X(softplus, 4, true)              \
  X(silu, 4, true)                  \
  X(gelu, 4, true)                  \
  X(gelu_tanh, 4, true)
#define LANEWISE_BINARY_FUNCTIONS(X) \
  X(arctan2, 4, false)               \
  X(power, 4, false)                 \
  X(swish, 4, true)                  \
  X(elu, 4, true)
#define LANEWISE_FUNCTIONS(X) LANEWISE_UNARY_FUNCTIONS(X) LANEWISE_BINARY_FUNCTIONS(X)

namespace accuracy {

#define LANEWISE_ENUMERATE(name, ...) name,
enum class Function { LANEWISE_FUNCTIONS(LANEWISE_ENUMERATE) kCount };
#undef LANEWISE_ENUMERATE

constexpr auto kFunctionCount = static_cast<size_t>(Function::kCount);
/// Every loop handles this many elements, few enough to stay in the L1 cache.
constexpr size_t kBlock = 1024;

/// A function of one argument ignores `second`.
template <class T>
using Loop = void (*)(const T* first, const T* second, T* result);

struct Loops {
  Loop<float> floats[kFunctionCount];
  Loop<double> doubles[kFunctionCount];
};

}  // namespace accuracy
