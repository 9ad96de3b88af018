#pragma once

// The SIMD layer: include this header, not an ISA's. On top of vec.h, each ISA supplies:
//
//   load_low<T, Bytes>(p)         The first 2^k bytes of a vector; the rest is unspecified.
//   load_partial, store_partial   The first n bytes, from 0 to all; a load zeroes the rest.
//   load_blocks, store_blocks     A vector whose 16-byte blocks lie a stride apart.
//   load_interleaved, store_...   2, 3 or 4 vectors of unsigned lanes that alternate in memory.
//   store_streaming               An aligned store past the caches; end with finish_streaming().
//   Mask<T>, ==, !=, <, <=        One flag per lane, with & | ^ ~.
//   select, keep_if, any          mask ? a : b; mask ? a : 0; whether any flag is set.
//   fast_min, fast_max            NaN if the second is; unspecified if the first is NaN or they
//                                 are opposite zeros, unless kMinMaxAreIeee.
//   mul_add                       a * b + c, rounded once if kHasFma. Not for exact operations.
//   sqrt, round<Mode>             Correctly rounded.
//   round_to_int                  To int32, ties to even. NaN gives 0 or the lowest int32; a value
//                                 out of range gives one of those, or saturates.
//   widen<To>                     The low lanes as a wider integer, or floats as doubles.
//   pack_saturated<To>            Two vectors of int32 or int16 as one of half the lane size.
//   pack_bytes_saturated<To>      Four vectors of int32 as one of bytes.
//   pack_floats                   Two vectors of doubles as one of floats.
//   pack_truncated                Two vectors of doubles, in range, as one of int32. If kIsX86, NaN
//                                 and values out of range give the lowest int32.
//   half_to_float, float_to_half  From and to float16 bits in the low lanes.
//   bfloat16_to_float             From bfloat16 bits in the low lanes.
//   load_halves, load_bfloat16s   The same two from half a vector of memory, in one instruction.
//   zip_low, zip_high             Alternate lanes of two vectors, within each 16-byte block.

#include "simd/isa/target.h"

#if defined(LANEWISE_TARGET_RECORDER)
#include "simd/isa/recorder.h"
#elif defined(LANEWISE_TARGET_AVX512)
#include "simd/isa/avx512.h"
#elif defined(LANEWISE_TARGET_AVX2)
#include "simd/isa/avx2.h"
#elif defined(LANEWISE_TARGET_SSE)
#include "simd/isa/sse.h"
#elif defined(LANEWISE_TARGET_NEON)
#include "simd/isa/neon.h"
#else
#include "simd/isa/scalar.h"
#endif

#if !defined(LANEWISE_TARGET_RECORDER)
#include "simd/isa/shuffles.h"
#endif

namespace lanewise::simd {
namespace {

template <class T>
LANEWISE_INLINE Mask<T> operator>(Vec<T> a, Vec<T> b) {
  return b < a;
}
template <class T>
LANEWISE_INLINE Mask<T> operator>=(Vec<T> a, Vec<T> b) {
  return b <= a;
}

template <size_t Bytes>
LANEWISE_INLINE bool all(LaneMask<Bytes> mask) {
  return !any(~mask);
}

template <class T>
LANEWISE_INLINE Mask<T> is_nan(Vec<T> v) {
  return v != v;  // NOLINT(misc-redundant-expression)
}

/// The sign bit of a float, alone.
template <class T>
LANEWISE_INLINE Vec<T> sign_bit(Vec<T> v) {
  return v & Vec<T>(-0.0);
}

template <class T>
LANEWISE_INLINE Vec<T> abs(Vec<T> v) {
  if constexpr (std::is_floating_point_v<T>) return v & ~Vec<T>(-0.0);
  if constexpr (std::is_integral_v<T>) return std::is_signed_v<T> ? fast_max(v, -v) : v;
}

/// max(v, bound) for a bound that is not NaN. NaN passes through, and -0 orders below +0.
template <class T>
LANEWISE_INLINE Vec<T> at_least(Vec<T> v, Vec<T> bound) {
  if constexpr (kMinMaxAreIeee || std::is_integral_v<T>) {
    return fast_max(bound, v);
  } else {
    return fast_max(bound, v) & (bound | ~Vec<T>(-0.0));
  }
}

/// min(v, bound), under the same rules.
template <class T>
LANEWISE_INLINE Vec<T> at_most(Vec<T> v, Vec<T> bound) {
  if constexpr (kMinMaxAreIeee || std::is_integral_v<T>) {
    return fast_min(bound, v);
  } else {
    return fast_min(bound, v) | sign_bit(bound);
  }
}

/// IEEE 754's minimum: NaN if either is, and -0 orders below +0.
template <class T>
LANEWISE_INLINE Vec<T> minimum(Vec<T> a, Vec<T> b) {
  if constexpr (kMinMaxAreIeee || std::is_integral_v<T>) {
    return fast_min(a, b);
  } else {
    // The two differ only for NaN and opposite zeros, where OR gives NaN and -0.
    return fast_min(a, b) | fast_min(b, a);
  }
}

/// IEEE 754's maximum.
template <class T>
LANEWISE_INLINE Vec<T> maximum(Vec<T> a, Vec<T> b) {
  if constexpr (kMinMaxAreIeee || std::is_integral_v<T>) {
    return fast_max(a, b);
  } else {
    const Vec<T> one_way = fast_max(a, b);
    const Vec<T> other_way = fast_max(b, a);
    return (one_way | other_way) ^ sign_bit(one_way ^ other_way);
  }
}

}  // namespace
}  // namespace lanewise::simd
