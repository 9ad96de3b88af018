#pragma once

// AVX-512 F, BW, DQ and VL. simd.h describes the interface.

#include <immintrin.h>

#include "simd/isa/partial_block.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

constexpr bool kHasFma = true;
constexpr bool kMinMaxAreIeee = false;

template <class T>
LANEWISE_INLINE __m512i ints(Vec<T> v) {
  return reinterpret_cast<__m512i>(v.raw);
}

template <class T>
LANEWISE_INLINE void store_streaming(void* to, Vec<T> v) {
  _mm512_stream_si512(static_cast<__m512i*>(to), ints(v));
}
LANEWISE_INLINE void finish_streaming() { _mm_sfence(); }

template <class T>
LANEWISE_INLINE __m128i low_block(Vec<T> v) {
  return _mm512_castsi512_si128(ints(v));
}

template <class T>
LANEWISE_INLINE __m256i low_half(Vec<T> v) {
  return _mm512_castsi512_si256(ints(v));
}

template <class T, int Bytes>
LANEWISE_INLINE Vec<T> load_low(const void* from) {
  if constexpr (Bytes == kVectorBytes) return load<T>(from);
  if constexpr (Bytes == 32)
    return Vec<T>::from(_mm512_castsi256_si512(load_scalar<__m256i>(from)));
  if constexpr (Bytes <= kBlockBytes) {
    const auto block = reinterpret_cast<__m128i>(load_low_block<Bytes>(from));
    return Vec<T>::from(_mm512_castsi128_si512(block));
  }
}

LANEWISE_INLINE __mmask64 first_bytes(int64_t count) {
  return count < kVectorBytes ? (__mmask64{1} << count) - 1 : ~__mmask64{0};
}

template <class T>
LANEWISE_INLINE Vec<T> load_partial(const void* from, int64_t bytes) {
  return Vec<T>::from(_mm512_maskz_loadu_epi8(first_bytes(bytes), from));
}

template <class T>
LANEWISE_INLINE void store_partial(void* to, Vec<T> v, int64_t bytes) {
  _mm512_mask_storeu_epi8(to, first_bytes(bytes), ints(v));
}

template <class T>
LANEWISE_INLINE Vec<T> load_blocks(const std::byte* from, int64_t stride) {
  __m512i blocks = _mm512_castsi128_si512(load_scalar<__m128i>(from));
  blocks = _mm512_inserti32x4(blocks, load_scalar<__m128i>(from + stride), 1);
  blocks = _mm512_inserti32x4(blocks, load_scalar<__m128i>(from + (2 * stride)), 2);
  return Vec<T>::from(_mm512_inserti32x4(blocks, load_scalar<__m128i>(from + (3 * stride)), 3));
}

template <class T>
LANEWISE_INLINE void store_blocks(std::byte* to, int64_t stride, Vec<T> v) {
  store_scalar(to, low_block(v));
  store_scalar(to + stride, _mm512_extracti32x4_epi32(ints(v), 1));
  store_scalar(to + (2 * stride), _mm512_extracti32x4_epi32(ints(v), 2));
  store_scalar(to + (3 * stride), _mm512_extracti32x4_epi32(ints(v), 3));
}

/// One flag per lane of a vector whose lanes have `Bytes` bytes.
template <size_t Bytes>
struct LaneMask {
  using Bits = Unsigned<kVectorBytes / Bytes / 8>;

  friend LANEWISE_INLINE LaneMask operator&(LaneMask a, LaneMask b) {
    return {Bits(a.bits & b.bits)};
  }
  friend LANEWISE_INLINE LaneMask operator|(LaneMask a, LaneMask b) {
    return {Bits(a.bits | b.bits)};
  }
  friend LANEWISE_INLINE LaneMask operator^(LaneMask a, LaneMask b) {
    return {Bits(a.bits ^ b.bits)};
  }
  friend LANEWISE_INLINE LaneMask operator~(LaneMask a) { return {Bits(~a.bits)}; }

  Bits bits;
};

template <class T>
using Mask = LaneMask<sizeof(T)>;

template <int FloatTest, int IntTest, class T>
LANEWISE_INLINE Mask<T> compare(Vec<T> a, Vec<T> b) {
  if constexpr (kIs<T, float>) return {_mm512_cmp_ps_mask(a.raw, b.raw, FloatTest)};
  if constexpr (kIs<T, double>) return {_mm512_cmp_pd_mask(a.raw, b.raw, FloatTest)};
  if constexpr (kIs<T, int8_t>) return {_mm512_cmp_epi8_mask(ints(a), ints(b), IntTest)};
  if constexpr (kIs<T, uint8_t>) return {_mm512_cmp_epu8_mask(ints(a), ints(b), IntTest)};
  if constexpr (kIs<T, int16_t>) return {_mm512_cmp_epi16_mask(ints(a), ints(b), IntTest)};
  if constexpr (kIs<T, uint16_t>) return {_mm512_cmp_epu16_mask(ints(a), ints(b), IntTest)};
  if constexpr (kIs<T, int32_t>) return {_mm512_cmp_epi32_mask(ints(a), ints(b), IntTest)};
  if constexpr (kIs<T, uint32_t>) return {_mm512_cmp_epu32_mask(ints(a), ints(b), IntTest)};
  if constexpr (kIs<T, int64_t>) return {_mm512_cmp_epi64_mask(ints(a), ints(b), IntTest)};
  if constexpr (kIs<T, uint64_t>) return {_mm512_cmp_epu64_mask(ints(a), ints(b), IntTest)};
}

template <class T>
LANEWISE_INLINE Mask<T> operator==(Vec<T> a, Vec<T> b) {
  return compare<_CMP_EQ_OQ, _MM_CMPINT_EQ>(a, b);
}
template <class T>
LANEWISE_INLINE Mask<T> operator!=(Vec<T> a, Vec<T> b) {
  return compare<_CMP_NEQ_UQ, _MM_CMPINT_NE>(a, b);
}
template <class T>
LANEWISE_INLINE Mask<T> operator<(Vec<T> a, Vec<T> b) {
  return compare<_CMP_LT_OQ, _MM_CMPINT_LT>(a, b);
}
template <class T>
LANEWISE_INLINE Mask<T> operator<=(Vec<T> a, Vec<T> b) {
  return compare<_CMP_LE_OQ, _MM_CMPINT_LE>(a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> select(Mask<T> mask, Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm512_mask_mov_ps(b.raw, mask.bits, a.raw));
  if constexpr (kIs<T, double>) return V::from(_mm512_mask_mov_pd(b.raw, mask.bits, a.raw));
  if constexpr (sizeof(T) == 1) return V::from(_mm512_mask_mov_epi8(ints(b), mask.bits, ints(a)));
  if constexpr (sizeof(T) == 2) return V::from(_mm512_mask_mov_epi16(ints(b), mask.bits, ints(a)));
  if constexpr (sizeof(T) == 4) return V::from(_mm512_mask_mov_epi32(ints(b), mask.bits, ints(a)));
  if constexpr (sizeof(T) == 8) return V::from(_mm512_mask_mov_epi64(ints(b), mask.bits, ints(a)));
}

template <class T>
LANEWISE_INLINE Vec<T> keep_if(Mask<T> mask, Vec<T> v) {
  return select(mask, v, Vec<T>(0));
}

template <size_t Bytes>
LANEWISE_INLINE bool any(LaneMask<Bytes> mask) {
  return mask.bits != 0;
}

template <class T>
LANEWISE_INLINE Vec<T> fast_min(Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm512_min_ps(a.raw, b.raw));
  if constexpr (kIs<T, double>) return V::from(_mm512_min_pd(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return V::from(_mm512_min_epi8(ints(a), ints(b)));
  if constexpr (kIs<T, uint8_t>) return V::from(_mm512_min_epu8(ints(a), ints(b)));
  if constexpr (kIs<T, int16_t>) return V::from(_mm512_min_epi16(ints(a), ints(b)));
  if constexpr (kIs<T, uint16_t>) return V::from(_mm512_min_epu16(ints(a), ints(b)));
  if constexpr (kIs<T, int32_t>) return V::from(_mm512_min_epi32(ints(a), ints(b)));
  if constexpr (kIs<T, uint32_t>) return V::from(_mm512_min_epu32(ints(a), ints(b)));
  if constexpr (kIs<T, int64_t>) return V::from(_mm512_min_epi64(ints(a), ints(b)));
  if constexpr (kIs<T, uint64_t>) return V::from(_mm512_min_epu64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> fast_max(Vec<T> a, Vec<T> b) {
  using V = Vec<T>;
  if constexpr (kIs<T, float>) return V::from(_mm512_max_ps(a.raw, b.raw));
  if constexpr (kIs<T, double>) return V::from(_mm512_max_pd(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return V::from(_mm512_max_epi8(ints(a), ints(b)));
  if constexpr (kIs<T, uint8_t>) return V::from(_mm512_max_epu8(ints(a), ints(b)));
  if constexpr (kIs<T, int16_t>) return V::from(_mm512_max_epi16(ints(a), ints(b)));
  if constexpr (kIs<T, uint16_t>) return V::from(_mm512_max_epu16(ints(a), ints(b)));
  if constexpr (kIs<T, int32_t>) return V::from(_mm512_max_epi32(ints(a), ints(b)));
  if constexpr (kIs<T, uint32_t>) return V::from(_mm512_max_epu32(ints(a), ints(b)));
  if constexpr (kIs<T, int64_t>) return V::from(_mm512_max_epi64(ints(a), ints(b)));
  if constexpr (kIs<T, uint64_t>) return V::from(_mm512_max_epu64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> mul_add(Vec<T> a, Vec<T> b, Vec<T> c) {
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm512_fmadd_ps(a.raw, b.raw, c.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm512_fmadd_pd(a.raw, b.raw, c.raw));
}

template <class T>
LANEWISE_INLINE Vec<T> sqrt(Vec<T> v) {
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm512_sqrt_ps(v.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm512_sqrt_pd(v.raw));
}

template <Rounding Mode, class T>
LANEWISE_INLINE Vec<T> round(Vec<T> v) {
  constexpr int kControl = static_cast<int>(Mode) | _MM_FROUND_NO_EXC;
  if constexpr (kIs<T, float>) return Vec<T>::from(_mm512_roundscale_ps(v.raw, kControl));
  if constexpr (kIs<T, double>) return Vec<T>::from(_mm512_roundscale_pd(v.raw, kControl));
}

LANEWISE_INLINE Vec<int32_t> round_to_int(Vec<float> v) {
  return Vec<int32_t>::from(_mm512_cvtps_epi32(v.raw));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> widen(Vec<From> v) {
  using V = Vec<To>;
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 2)
    return V::from(_mm512_cvtepu8_epi16(low_half(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 2)
    return V::from(_mm512_cvtepi8_epi16(low_half(v)));
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 4)
    return V::from(_mm512_cvtepu8_epi32(low_block(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 4)
    return V::from(_mm512_cvtepi8_epi32(low_block(v)));
  if constexpr (kIs<From, uint8_t> && sizeof(To) == 8)
    return V::from(_mm512_cvtepu8_epi64(low_block(v)));
  if constexpr (kIs<From, int8_t> && sizeof(To) == 8)
    return V::from(_mm512_cvtepi8_epi64(low_block(v)));
  if constexpr (kIs<From, uint16_t> && sizeof(To) == 4)
    return V::from(_mm512_cvtepu16_epi32(low_half(v)));
  if constexpr (kIs<From, int16_t> && sizeof(To) == 4)
    return V::from(_mm512_cvtepi16_epi32(low_half(v)));
  if constexpr (kIs<From, uint16_t> && sizeof(To) == 8)
    return V::from(_mm512_cvtepu16_epi64(low_block(v)));
  if constexpr (kIs<From, int16_t> && sizeof(To) == 8)
    return V::from(_mm512_cvtepi16_epi64(low_block(v)));
  if constexpr (kIs<From, uint32_t> && sizeof(To) == 8)
    return V::from(_mm512_cvtepu32_epi64(low_half(v)));
  if constexpr (kIs<From, int32_t> && sizeof(To) == 8)
    return V::from(_mm512_cvtepi32_epi64(low_half(v)));
  if constexpr (kIs<From, float>) return V::from(_mm512_cvtps_pd(_mm512_castps512_ps256(v.raw)));
}

/// A pack works block by block, and so leaves the quarters of its two inputs alternating.
template <class To>
LANEWISE_INLINE Vec<To> in_order(__m512i packed) {
  return Vec<To>::from(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> pack_saturated(Vec<From> a, Vec<From> b) {
  if constexpr (kIs<To, int16_t>) return in_order<To>(_mm512_packs_epi32(ints(a), ints(b)));
  if constexpr (kIs<To, uint16_t>) return in_order<To>(_mm512_packus_epi32(ints(a), ints(b)));
  if constexpr (kIs<To, int8_t>) return in_order<To>(_mm512_packs_epi16(ints(a), ints(b)));
  if constexpr (kIs<To, uint8_t>) return in_order<To>(_mm512_packus_epi16(ints(a), ints(b)));
}

template <class To>
LANEWISE_INLINE Vec<To> pack_bytes_saturated(Vec<int32_t> a, Vec<int32_t> b, Vec<int32_t> c,
                                             Vec<int32_t> d) {
  const __m512i low = _mm512_packs_epi32(ints(a), ints(b));
  const __m512i high = _mm512_packs_epi32(ints(c), ints(d));
  const __m512i bytes =
      kIs<To, int8_t> ? _mm512_packs_epi16(low, high) : _mm512_packus_epi16(low, high);
  return Vec<To>::from(_mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes));
}

LANEWISE_INLINE Vec<float> bfloat16_to_float(Vec<uint16_t> halves) {
  return as<float>(widen<uint32_t>(halves) << 16);
}

LANEWISE_INLINE Vec<float> load_bfloat16s(const void* from) {
  return as<float>(Vec<uint32_t>::from(_mm512_cvtepu16_epi32(load_scalar<__m256i>(from))) << 16);
}

LANEWISE_INLINE Vec<float> load_halves(const void* from) {
  return Vec<float>::from(_mm512_cvtph_ps(load_scalar<__m256i>(from)));
}

LANEWISE_INLINE Vec<int32_t> pack_truncated(Vec<double> a, Vec<double> b) {
  const __m512i low = _mm512_castsi256_si512(_mm512_cvttpd_epi32(a.raw));
  return Vec<int32_t>::from(_mm512_inserti64x4(low, _mm512_cvttpd_epi32(b.raw), 1));
}

LANEWISE_INLINE Vec<float> pack_floats(Vec<double> a, Vec<double> b) {
  const __m512 low = _mm512_castps256_ps512(_mm512_cvtpd_ps(a.raw));
  return Vec<float>::from(_mm512_insertf32x8(low, _mm512_cvtpd_ps(b.raw), 1));
}

LANEWISE_INLINE Vec<float> half_to_float(Vec<uint16_t> halves) {
  return Vec<float>::from(_mm512_cvtph_ps(low_half(halves)));
}

LANEWISE_INLINE Vec<uint16_t> float_to_half(Vec<float> values) {
  return Vec<uint16_t>::from(
      _mm512_castsi256_si512(_mm512_cvtps_ph(values.raw, _MM_FROUND_TO_NEAREST_INT)));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_low(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(_mm512_unpacklo_epi8(ints(a), ints(b)));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(_mm512_unpacklo_epi16(ints(a), ints(b)));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(_mm512_unpacklo_epi32(ints(a), ints(b)));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(_mm512_unpacklo_epi64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_high(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(_mm512_unpackhi_epi8(ints(a), ints(b)));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(_mm512_unpackhi_epi16(ints(a), ints(b)));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(_mm512_unpackhi_epi32(ints(a), ints(b)));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(_mm512_unpackhi_epi64(ints(a), ints(b)));
}

template <class T>
LANEWISE_INLINE Vec<T> shuffle_bytes(Vec<T> v, Vec<uint8_t> sources) {
  return Vec<T>::from(_mm512_shuffle_epi8(ints(v), ints(sources)));
}

}  // namespace
}  // namespace lanewise::simd

#include "simd/isa/x86_interleave.h"
