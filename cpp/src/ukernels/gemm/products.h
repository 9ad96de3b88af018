#pragma once

// What a tile of sums adds up. Each lane of its operands is one number, or a 32-bit word of narrow
// integers, all of whose products go into that lane's sum. None saturates.

#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

#if defined(LANEWISE_TARGET_AVX512) || defined(LANEWISE_TARGET_NEON)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

/// Three quarters of the registers hold sums. Six rows leave a general register for each pointer.
/// Wide integers are not worth as much code.
template <class T, bool kIsTuned>
struct Product {
  using Sum = T;
  static constexpr bool kTakesBias = kIsTuned;
  static constexpr int kRows = kIsTuned ? 6 : 3;
  static constexpr int kVectors = kIsTuned ? kRegisters / 8 : 2;
};

template <class T>
struct Plain : Product<T, std::is_floating_point_v<T>> {
  static LANEWISE_INLINE Vec<T> add(Vec<T> sum, Vec<T> a, Vec<T> b) {
    if constexpr (std::is_floating_point_v<T>) return mul_add(a, b, sum);
    if constexpr (std::is_integral_v<T>) return sum + (a * b);
  }
};

/// Two int16 to a word.
struct Pairs : Product<int32_t, true> {
  using V = Vec<int32_t>;

  static LANEWISE_INLINE V add(V sum, V a, V b) {
#if defined(LANEWISE_TARGET_AVX512)
    const V both = V::from(_mm512_madd_epi16(__m512i(a.raw), __m512i(b.raw)));
#elif defined(LANEWISE_TARGET_AVX2)
    const V both = V::from(_mm256_madd_epi16(__m256i(a.raw), __m256i(b.raw)));
#elif defined(LANEWISE_TARGET_SSE)
    const V both = V::from(_mm_madd_epi16(__m128i(a.raw), __m128i(b.raw)));
#elif defined(LANEWISE_TARGET_NEON)
    const auto x = int16x8_t(a.raw);
    const auto y = int16x8_t(b.raw);
    const V both =
        V::from(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
    const auto low = [](V words) { return as<int32_t>(as<uint32_t>(words) << 16) >> 16; };
    const V both = (low(a) * low(b)) + ((a >> 16) * (b >> 16));
#endif
    sum = sum + both;
#if defined(LANEWISE_TARGET_AVX512) || defined(LANEWISE_TARGET_AVX2)
    // GCC would otherwise make all of a step's products first, and spill them.
    asm volatile("" : "+v"(sum.raw));
#endif
    return sum;
  }
};

// Each of these instructions is beyond its ISA's baseline, and so is written in assembly: no flag
// lets the compiler use it anywhere else. Only processors that have it are given this product.
#if defined(LANEWISE_TARGET_AVX512)
#define LANEWISE_ADD_QUADS(sum, a, b) asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(LANEWISE_TARGET_AVX2) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define LANEWISE_ADD_QUADS(sum, a, b) \
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#elif defined(LANEWISE_TARGET_NEON)
#define LANEWISE_ADD_QUADS(sum, a, b) \
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b))
#endif

#ifdef LANEWISE_ADD_QUADS
/// Four bytes to a word: signed on the right, and on the left unsigned for x86 and signed for Arm.
struct Quads : Product<int32_t, true> {
  static LANEWISE_INLINE Vec<int32_t> add(Vec<int32_t> sum, Vec<int32_t> a, Vec<int32_t> b) {
    LANEWISE_ADD_QUADS(sum.raw, a.raw, b.raw);
    return sum;
  }
};
#endif

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
