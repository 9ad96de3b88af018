#pragma once

// SSE4.1. simd.h describes the interface.

#include <immintrin.h>

#include "simd/isa/lane_mask.h"
#include "simd/isa/single_block.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

constexpr bool kHasFma = false;
constexpr bool kMinMaxAreIeee = false;

template <class T>
LANEWISE_INLINE __m128i ints(Vec<T> v) {
  return reinterpret_cast<__m128i>(v.raw);
}

template <class T>
LANEWISE_INLINE void store_streaming(void* to, Vec<T> v) {
  _mm_stream_si128(static_cast<__m128i*>(to), ints(v));
}
LANEWISE_INLINE void finish_streaming() { _mm_sfence(); }

template <class T>
LANEWISE_INLINE Vec<T> select(Mask<T> mask, Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm_blendv_ps(b.raw, a.raw, as<T>(mask.lanes).raw));
  if constexpr (kIs<T, double>) return V::from(_mm_blendv_pd(b.raw, a.raw, as<T>(mask.lanes).raw));
  return V::from(_mm_blendv_epi8(ints(b), ints(a), ints(mask.lanes)));
}

template <size_t Bytes>
LANEWISE_INLINE bool any(LaneMask<Bytes> mask) {
  return _mm_movemask_epi8(ints(mask.lanes)) != 0;
}

template <class T>
LANEWISE_INLINE Vec<T> fast_min(Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm_min_ps(a.raw, b.raw));
  if constexpr (kIs<T, double>) return V::from(_mm_min_pd(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return V::from(_mm_min_epi8(ints(a), ints(b)));
  if constexpr (kIs<T, uint8_t>) return V::from(_mm_min_epu8(ints(a), ints(b)));
  if constexpr (kIs<T, int16_t>) return V::from(_mm_min_epi16(ints(a), ints(b)));
  if constexpr (kIs<T, uint16_t>) return V::from(_mm_min_epu16(ints(a), ints(b)));
  if constexpr (kIs<T, int32_t>) return V::from(_mm_min_epi32(ints(a), ints(b)));
  if constexpr (kIs<T, uint32_t>) return V::from(_mm_min_epu32(ints(a), ints(b)));
  if constexpr (kIs<T, int64_t> || kIs<T, uint64_t>) return select(a < b, a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> fast_max(Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm_max_ps(a.raw, b.raw));
  if constexpr (kIs<T, double>) return V::from(_mm_max_pd(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return V::from(_mm_max_epi8(ints(a), ints(b)));
  if constexpr (kIs<T, uint8_t>) return V::from(_mm_max_epu8(ints(a), ints(b)));
  if constexpr (kIs<T, int16_t>) return V::from(_mm_max_epi16(ints(a), ints(b)));
  if constexpr (kIs<T, uint16_t>) return V::from(_mm_max_epu16(ints(a), ints(b)));
  if constexpr (kIs<T, int32_t>) return V::from(_mm_max_epi32(ints(a), ints(b)));
  if constexpr (kIs<T, uint32_t>) return V::from(_mm_max_epu32(ints(a), ints(b)));
  if constexpr (kIs<T, int64_t> || kIs<T, uint64_t>) return select(b < a, a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> mul_add(Vec<T> a, Vec<T> b, Vec<T> c) {
  return (a * b) + c;
}

template <class T>
LANEWISE_INLINE Vec<T> sqrt(Vec<T> v) {
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm_sqrt_ps(v.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm_sqrt_pd(v.raw));
}

template <Rounding Mode, class T>
LANEWISE_INLINE Vec<T> round(Vec<T> v) {
  constexpr int kControl = static_cast<int>(Mode) | _MM_FROUND_NO_EXC;
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm_round_ps(v.raw, kControl));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm_round_pd(v.raw, kControl));
}

LANEWISE_INLINE Vec<int32_t> round_to_int(Vec<float> v) {
  return Vec<int32_t>::from(_mm_cvtps_epi32(v.raw));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> widen(Vec<From> v) {
  using V = Vec<To>;
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 2) return V::from(_mm_cvtepu8_epi16(ints(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 2) return V::from(_mm_cvtepi8_epi16(ints(v)));
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 4) return V::from(_mm_cvtepu8_epi32(ints(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 4) return V::from(_mm_cvtepi8_epi32(ints(v)));
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 8) return V::from(_mm_cvtepu8_epi64(ints(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 8) return V::from(_mm_cvtepi8_epi64(ints(v)));
  if constexpr (kIs<From, uint16_t> && sizeof(To) == 4) return V::from(_mm_cvtepu16_epi32(ints(v)));
  if constexpr (kIs<From, int16_t> && sizeof(To) == 4) return V::from(_mm_cvtepi16_epi32(ints(v)));
  if constexpr (kIs<From, uint16_t> && sizeof(To) == 8) return V::from(_mm_cvtepu16_epi64(ints(v)));
  if constexpr (kIs<From, int16_t> && sizeof(To) == 8) return V::from(_mm_cvtepi16_epi64(ints(v)));
  if constexpr (kIs<From, uint32_t> && sizeof(To) == 8) return V::from(_mm_cvtepu32_epi64(ints(v)));
  if constexpr (kIs<From, int32_t> && sizeof(To) == 8) return V::from(_mm_cvtepi32_epi64(ints(v)));
  if constexpr (kIs<From, float>) return V::from(_mm_cvtps_pd(v.raw));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> pack_saturated(Vec<From> a, Vec<From> b) {
  if constexpr (kIs<To, int16_t>) return Vec<To>::from(_mm_packs_epi32(ints(a), ints(b)));
  if constexpr (kIs<To, uint16_t>) return Vec<To>::from(_mm_packus_epi32(ints(a), ints(b)));
  if constexpr (kIs<To, int8_t>) return Vec<To>::from(_mm_packs_epi16(ints(a), ints(b)));
  if constexpr (kIs<To, uint8_t>) return Vec<To>::from(_mm_packus_epi16(ints(a), ints(b)));
}

LANEWISE_INLINE Vec<int32_t> pack_truncated(Vec<double> a, Vec<double> b) {
  return Vec<int32_t>::from(_mm_unpacklo_epi64(_mm_cvttpd_epi32(a.raw), _mm_cvttpd_epi32(b.raw)));
}

LANEWISE_INLINE Vec<float> pack_floats(Vec<double> a, Vec<double> b) {
  return Vec<float>::from(_mm_movelh_ps(_mm_cvtpd_ps(a.raw), _mm_cvtpd_ps(b.raw)));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_low(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(_mm_unpacklo_epi8(ints(a), ints(b)));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(_mm_unpacklo_epi16(ints(a), ints(b)));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(_mm_unpacklo_epi32(ints(a), ints(b)));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(_mm_unpacklo_epi64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_high(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(_mm_unpackhi_epi8(ints(a), ints(b)));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(_mm_unpackhi_epi16(ints(a), ints(b)));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(_mm_unpackhi_epi32(ints(a), ints(b)));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(_mm_unpackhi_epi64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> shuffle_bytes(Vec<T> v, Vec<uint8_t> sources) {
  return Vec<T>::from(_mm_shuffle_epi8(ints(v), ints(sources)));
}

}  // namespace
}  // namespace lanewise::simd

#include "simd/isa/soft_half.h"
#include "simd/isa/x86_interleave.h"
