#pragma once

// AVX2 with FMA and F16C. simd.h describes the interface.

#include <immintrin.h>

#include "simd/isa/lane_mask.h"
#include "simd/isa/partial_block.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

constexpr bool kHasFma = true;
constexpr bool kMinMaxAreIeee = false;

template <class T>
LANEWISE_INLINE __m256i ints(Vec<T> v) {
  return reinterpret_cast<__m256i>(v.raw);
}

template <class T>
LANEWISE_INLINE void store_streaming(void* to, Vec<T> v) {
  _mm256_stream_si256(static_cast<__m256i*>(to), ints(v));
}
LANEWISE_INLINE void finish_streaming() { _mm_sfence(); }

template <class T>
LANEWISE_INLINE __m128i low_block(Vec<T> v) {
  return _mm256_castsi256_si128(ints(v));
}

template <class T, int Bytes>
LANEWISE_INLINE Vec<T> load_low(const void* from) {
  if constexpr (Bytes == kVectorBytes) return load<T>(from);
  if constexpr (Bytes < kVectorBytes) {
    const auto block = reinterpret_cast<__m128i>(load_low_block<Bytes>(from));
    return Vec<T>::from(_mm256_castsi128_si256(block));
  }
}

// AVX2's masked moves have no byte form, and its masked stores are slow on AMD cores.
template <class T>
LANEWISE_INLINE Vec<T> load_partial(const void* from, int64_t bytes) {
  const bool has_two = bytes > kBlockBytes;
  const int64_t skipped = has_two ? kBlockBytes : 0;
  const auto last = reinterpret_cast<__m128i>(
      load_partial_block(static_cast<const std::byte*>(from) + skipped, bytes - skipped));
  return Vec<T>::from(has_two ? _mm256_set_m128i(last, load_scalar<__m128i>(from))
                              : _mm256_set_m128i(_mm_setzero_si128(), last));
}

template <class T>
LANEWISE_INLINE void store_partial(void* to, Vec<T> v, int64_t bytes) {
  auto* target = static_cast<std::byte*>(to);
  __m128i last = low_block(v);
  if (bytes > kBlockBytes) {
    store_scalar(target, last);
    last = _mm256_extracti128_si256(ints(v), 1);
    target += kBlockBytes;
    bytes -= kBlockBytes;
  }
  store_partial_block(target, reinterpret_cast<BlockWords>(last), bytes);
}

template <class T>
LANEWISE_INLINE Vec<T> load_blocks(const std::byte* from, int64_t stride) {
  return Vec<T>::from(
      _mm256_set_m128i(load_scalar<__m128i>(from + stride), load_scalar<__m128i>(from)));
}

template <class T>
LANEWISE_INLINE void store_blocks(std::byte* to, int64_t stride, Vec<T> v) {
  store_scalar(to, low_block(v));
  store_scalar(to + stride, _mm256_extracti128_si256(ints(v), 1));
}

template <class T>
LANEWISE_INLINE Vec<T> select(Mask<T> mask, Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>)
    return V::from(_mm256_blendv_ps(b.raw, a.raw, as<T>(mask.lanes).raw));
  if constexpr (kIs<T, double>)
    return V::from(_mm256_blendv_pd(b.raw, a.raw, as<T>(mask.lanes).raw));
  return V::from(_mm256_blendv_epi8(ints(b), ints(a), ints(mask.lanes)));
}

template <size_t Bytes>
LANEWISE_INLINE bool any(LaneMask<Bytes> mask) {
  return _mm256_movemask_epi8(ints(mask.lanes)) != 0;
}

template <class T>
LANEWISE_INLINE Vec<T> fast_min(Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm256_min_ps(a.raw, b.raw));
  if constexpr (kIs<T, double>) return V::from(_mm256_min_pd(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return V::from(_mm256_min_epi8(ints(a), ints(b)));
  if constexpr (kIs<T, uint8_t>) return V::from(_mm256_min_epu8(ints(a), ints(b)));
  if constexpr (kIs<T, int16_t>) return V::from(_mm256_min_epi16(ints(a), ints(b)));
  if constexpr (kIs<T, uint16_t>) return V::from(_mm256_min_epu16(ints(a), ints(b)));
  if constexpr (kIs<T, int32_t>) return V::from(_mm256_min_epi32(ints(a), ints(b)));
  if constexpr (kIs<T, uint32_t>) return V::from(_mm256_min_epu32(ints(a), ints(b)));
  if constexpr (kIs<T, int64_t> || kIs<T, uint64_t>) return select(a < b, a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> fast_max(Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm256_max_ps(a.raw, b.raw));
  if constexpr (kIs<T, double>) return V::from(_mm256_max_pd(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return V::from(_mm256_max_epi8(ints(a), ints(b)));
  if constexpr (kIs<T, uint8_t>) return V::from(_mm256_max_epu8(ints(a), ints(b)));
  if constexpr (kIs<T, int16_t>) return V::from(_mm256_max_epi16(ints(a), ints(b)));
  if constexpr (kIs<T, uint16_t>) return V::from(_mm256_max_epu16(ints(a), ints(b)));
  if constexpr (kIs<T, int32_t>) return V::from(_mm256_max_epi32(ints(a), ints(b)));
  if constexpr (kIs<T, uint32_t>) return V::from(_mm256_max_epu32(ints(a), ints(b)));
  if constexpr (kIs<T, int64_t> || kIs<T, uint64_t>) return select(b < a, a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> mul_add(Vec<T> a, Vec<T> b, Vec<T> c) {
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm256_fmadd_ps(a.raw, b.raw, c.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm256_fmadd_pd(a.raw, b.raw, c.raw));
}

template <class T>
LANEWISE_INLINE Vec<T> sqrt(Vec<T> v) {
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm256_sqrt_ps(v.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm256_sqrt_pd(v.raw));
}

template <Rounding Mode, class T>
LANEWISE_INLINE Vec<T> round(Vec<T> v) {
  constexpr int kControl = static_cast<int>(Mode) | _MM_FROUND_NO_EXC;
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm256_round_ps(v.raw, kControl));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm256_round_pd(v.raw, kControl));
}

LANEWISE_INLINE Vec<int32_t> round_to_int(Vec<float> v) {
  return Vec<int32_t>::from(_mm256_cvtps_epi32(v.raw));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> widen(Vec<From> v) {
  using V = Vec<To>;
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 2)
    return V::from(_mm256_cvtepu8_epi16(low_block(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 2)
    return V::from(_mm256_cvtepi8_epi16(low_block(v)));
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 4)
    return V::from(_mm256_cvtepu8_epi32(low_block(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 4)
    return V::from(_mm256_cvtepi8_epi32(low_block(v)));
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 8)
    return V::from(_mm256_cvtepu8_epi64(low_block(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 8)
    return V::from(_mm256_cvtepi8_epi64(low_block(v)));
  if constexpr (kIs<From, uint16_t> && sizeof(To) == 4)
    return V::from(_mm256_cvtepu16_epi32(low_block(v)));
  if constexpr (kIs<From, int16_t> && sizeof(To) == 4)
    return V::from(_mm256_cvtepi16_epi32(low_block(v)));
  if constexpr (kIs<From, uint16_t> && sizeof(To) == 8)
    return V::from(_mm256_cvtepu16_epi64(low_block(v)));
  if constexpr (kIs<From, int16_t> && sizeof(To) == 8)
    return V::from(_mm256_cvtepi16_epi64(low_block(v)));
  if constexpr (kIs<From, uint32_t> && sizeof(To) == 8)
    return V::from(_mm256_cvtepu32_epi64(low_block(v)));
  if constexpr (kIs<From, int32_t> && sizeof(To) == 8)
    return V::from(_mm256_cvtepi32_epi64(low_block(v)));
  if constexpr (kIs<From, float>) return V::from(_mm256_cvtps_pd(_mm256_castps256_ps128(v.raw)));
}

/// A pack works block by block, and so leaves the halves of its two inputs alternating.
template <class To>
LANEWISE_INLINE Vec<To> in_order(__m256i packed) {
  return Vec<To>::from(_mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0)));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> pack_saturated(Vec<From> a, Vec<From> b) {
  if constexpr (kIs<To, int16_t>) return in_order<To>(_mm256_packs_epi32(ints(a), ints(b)));
  if constexpr (kIs<To, uint16_t>) return in_order<To>(_mm256_packus_epi32(ints(a), ints(b)));
  if constexpr (kIs<To, int8_t>) return in_order<To>(_mm256_packs_epi16(ints(a), ints(b)));
  if constexpr (kIs<To, uint8_t>) return in_order<To>(_mm256_packus_epi16(ints(a), ints(b)));
}

template <class To>
LANEWISE_INLINE Vec<To> pack_bytes_saturated(Vec<int32_t> a, Vec<int32_t> b, Vec<int32_t> c,
                                             Vec<int32_t> d) {
  const __m256i low = _mm256_packs_epi32(ints(a), ints(b));
  const __m256i high = _mm256_packs_epi32(ints(c), ints(d));
  const __m256i bytes =
      kIs<To, int8_t> ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
  return Vec<To>::from(
      _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

LANEWISE_INLINE Vec<float> spread_bfloat16s(__m128i halves) {
  // Both blocks can then reach all eight, and a broadcast from memory is free.
  const __m256i both = _mm256_broadcastsi128_si256(halves);
  const __m256i sources = _mm256_setr_epi16(-1, 0x0100, -1, 0x0302, -1, 0x0504, -1, 0x0706, -1,
                                            0x0908, -1, 0x0B0A, -1, 0x0D0C, -1, 0x0F0E);
  return Vec<float>::from(_mm256_shuffle_epi8(both, sources));
}

LANEWISE_INLINE Vec<float> bfloat16_to_float(Vec<uint16_t> halves) {
  return spread_bfloat16s(low_block(halves));
}

LANEWISE_INLINE Vec<float> load_bfloat16s(const void* from) {
  return spread_bfloat16s(load_scalar<__m128i>(from));
}

LANEWISE_INLINE Vec<float> load_halves(const void* from) {
  return Vec<float>::from(_mm256_cvtph_ps(load_scalar<__m128i>(from)));
}

LANEWISE_INLINE Vec<int32_t> pack_truncated(Vec<double> a, Vec<double> b) {
  return Vec<int32_t>::from(
      _mm256_set_m128i(_mm256_cvttpd_epi32(b.raw), _mm256_cvttpd_epi32(a.raw)));
}

LANEWISE_INLINE Vec<float> pack_floats(Vec<double> a, Vec<double> b) {
  return Vec<float>::from(_mm256_set_m128(_mm256_cvtpd_ps(b.raw), _mm256_cvtpd_ps(a.raw)));
}

LANEWISE_INLINE Vec<float> half_to_float(Vec<uint16_t> halves) {
  return Vec<float>::from(_mm256_cvtph_ps(low_block(halves)));
}

LANEWISE_INLINE Vec<uint16_t> float_to_half(Vec<float> values) {
  return Vec<uint16_t>::from(
      _mm256_castsi128_si256(_mm256_cvtps_ph(values.raw, _MM_FROUND_TO_NEAREST_INT)));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_low(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(_mm256_unpacklo_epi8(ints(a), ints(b)));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(_mm256_unpacklo_epi16(ints(a), ints(b)));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(_mm256_unpacklo_epi32(ints(a), ints(b)));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(_mm256_unpacklo_epi64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_high(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(_mm256_unpackhi_epi8(ints(a), ints(b)));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(_mm256_unpackhi_epi16(ints(a), ints(b)));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(_mm256_unpackhi_epi32(ints(a), ints(b)));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(_mm256_unpackhi_epi64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> shuffle_bytes(Vec<T> v, Vec<uint8_t> sources) {
  return Vec<T>::from(_mm256_shuffle_epi8(ints(v), ints(sources)));
}

}  // namespace
}  // namespace lanewise::simd

#include "simd/isa/x86_interleave.h"
