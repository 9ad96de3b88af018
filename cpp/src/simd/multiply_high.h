#pragma once

// The high half of a product of unsigned integers.

#include "simd/lanes.h"

namespace lanewise::simd {
namespace {

#if defined(LANEWISE_TARGET_AVX512) || defined(LANEWISE_TARGET_AVX2) || defined(LANEWISE_TARGET_SSE)

#if defined(LANEWISE_TARGET_AVX512)
#define LANEWISE_ON_INTEGERS(name, a, b) _mm512_##name(__m512i((a).raw), __m512i((b).raw))
#elif defined(LANEWISE_TARGET_AVX2)
#define LANEWISE_ON_INTEGERS(name, a, b) _mm256_##name(__m256i((a).raw), __m256i((b).raw))
#else
#define LANEWISE_ON_INTEGERS(name, a, b) _mm_##name(__m128i((a).raw), __m128i((b).raw))
#endif

/// The whole product of the low 32 bits of each lane.
LANEWISE_INLINE Vec<uint64_t> multiply_low_halves(Vec<uint64_t> a, Vec<uint64_t> b) {
  return Vec<uint64_t>::from(LANEWISE_ON_INTEGERS(mul_epu32, a, b));
}

template <class T>
LANEWISE_INLINE Vec<T> multiply_high(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 2) {
    return Vec<T>::from(LANEWISE_ON_INTEGERS(mulhi_epu16, a, b));
  } else {
    const Vec<uint64_t> low_half = 0xFFFFFFFF;
    const Vec<uint64_t> x = as<uint64_t>(a);
    const Vec<uint64_t> y = as<uint64_t>(b);
    const Vec<uint64_t> low = multiply_low_halves(x, y) >> 32;
    const Vec<uint64_t> high = multiply_low_halves(x >> 32, y >> 32);
    if constexpr (sizeof(T) == 4) {
      return as<T>(low | (high & ~low_half));
    } else {
      const Vec<uint64_t> middle = multiply_low_halves(x >> 32, y) + low;
      const Vec<uint64_t> carry = multiply_low_halves(x, y >> 32) + (middle & low_half);
      return high + (middle >> 32) + (carry >> 32);
    }
  }
}

#undef LANEWISE_ON_INTEGERS

#else

template <class T>
LANEWISE_INLINE Vec<T> multiply_high(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 8) {
    return map_lanes(a, b, [](T x, T y) { return static_cast<T>((__uint128_t{x} * y) >> 64); });
  } else {
    return map_widened(
        a, b, [](auto x, auto y) LANEWISE_INLINE_LAMBDA { return (x * y) >> (8 * sizeof(T)); });
  }
}

#endif

}  // namespace
}  // namespace lanewise::simd
