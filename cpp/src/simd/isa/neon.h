#pragma once

// NEON on AArch64. simd.h describes the interface.

#include <arm_neon.h>

#include "simd/isa/lane_mask.h"
#include "simd/isa/single_block.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

constexpr bool kHasFma = true;
constexpr bool kMinMaxAreIeee = true;

// Arm cores detect streams of stores themselves.
template <class T>
LANEWISE_INLINE void store_streaming(void* to, Vec<T> v) {
  store(to, v);
}
LANEWISE_INLINE void finish_streaming() {}

template <class T>
LANEWISE_INLINE Vec<T> select(Mask<T> mask, Vec<T> a, Vec<T> b) {
  return Vec<T>::from(
      vbslq_u8(as<uint8_t>(mask.lanes).raw, as<uint8_t>(a).raw, as<uint8_t>(b).raw));
}

template <size_t Bytes>
LANEWISE_INLINE bool any(LaneMask<Bytes> mask) {
  return vmaxvq_u32(as<uint32_t>(mask.lanes).raw) != 0;
}

template <class T>
LANEWISE_INLINE Vec<T> fast_min(Vec<T> a, Vec<T> b) {
  if constexpr (kIs<T, float>) return Vec<T>::from(vminq_f32(a.raw, b.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(vminq_f64(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return Vec<T>::from(vminq_s8(a.raw, b.raw));
  if constexpr (kIs<T, uint8_t>) return Vec<T>::from(vminq_u8(a.raw, b.raw));
  if constexpr (kIs<T, int16_t>) return Vec<T>::from(vminq_s16(a.raw, b.raw));
  if constexpr (kIs<T, uint16_t>) return Vec<T>::from(vminq_u16(a.raw, b.raw));
  if constexpr (kIs<T, int32_t>) return Vec<T>::from(vminq_s32(a.raw, b.raw));
  if constexpr (kIs<T, uint32_t>) return Vec<T>::from(vminq_u32(a.raw, b.raw));
  if constexpr (kIs<T, int64_t> || kIs<T, uint64_t>) return select(a < b, a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> fast_max(Vec<T> a, Vec<T> b) {
  if constexpr (kIs<T, float>) return Vec<T>::from(vmaxq_f32(a.raw, b.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(vmaxq_f64(a.raw, b.raw));
  if constexpr (kIs<T, int8_t>) return Vec<T>::from(vmaxq_s8(a.raw, b.raw));
  if constexpr (kIs<T, uint8_t>) return Vec<T>::from(vmaxq_u8(a.raw, b.raw));
  if constexpr (kIs<T, int16_t>) return Vec<T>::from(vmaxq_s16(a.raw, b.raw));
  if constexpr (kIs<T, uint16_t>) return Vec<T>::from(vmaxq_u16(a.raw, b.raw));
  if constexpr (kIs<T, int32_t>) return Vec<T>::from(vmaxq_s32(a.raw, b.raw));
  if constexpr (kIs<T, uint32_t>) return Vec<T>::from(vmaxq_u32(a.raw, b.raw));
  if constexpr (kIs<T, int64_t> || kIs<T, uint64_t>) return select(b < a, a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> mul_add(Vec<T> a, Vec<T> b, Vec<T> c) {
  if constexpr (kIs<T, float>) return Vec<T>::from(vfmaq_f32(c.raw, a.raw, b.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(vfmaq_f64(c.raw, a.raw, b.raw));
}

template <class T>
LANEWISE_INLINE Vec<T> sqrt(Vec<T> v) {
  if constexpr (kIs<T, float>) return Vec<T>::from(vsqrtq_f32(v.raw));
  if constexpr (kIs<T, double>) return Vec<T>::from(vsqrtq_f64(v.raw));
}

template <Rounding Mode, class T>
LANEWISE_INLINE Vec<T> round(Vec<T> v) {
  using V = Vec<T>;
  if constexpr (kIs<T, float> && Mode == Rounding::NearestEven) return V::from(vrndnq_f32(v.raw));
  if constexpr (kIs<T, float> && Mode == Rounding::Down) return V::from(vrndmq_f32(v.raw));
  if constexpr (kIs<T, float> && Mode == Rounding::Up) return V::from(vrndpq_f32(v.raw));
  if constexpr (kIs<T, float> && Mode == Rounding::TowardZero) return V::from(vrndq_f32(v.raw));
  if constexpr (kIs<T, double> && Mode == Rounding::NearestEven) return V::from(vrndnq_f64(v.raw));
  if constexpr (kIs<T, double> && Mode == Rounding::Down) return V::from(vrndmq_f64(v.raw));
  if constexpr (kIs<T, double> && Mode == Rounding::Up) return V::from(vrndpq_f64(v.raw));
  if constexpr (kIs<T, double> && Mode == Rounding::TowardZero) return V::from(vrndq_f64(v.raw));
}

LANEWISE_INLINE Vec<int32_t> round_to_int(Vec<float> v) {
  return Vec<int32_t>::from(vcvtnq_s32_f32(v.raw));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> widen(Vec<From> v) {
  using V = Vec<To>;
  if constexpr (sizeof(To) > 2 * sizeof(From)) {
    constexpr size_t kDoubled = 2 * sizeof(From);
    using Doubled =
        std::conditional_t<std::is_signed_v<From>, Signed<kDoubled>, Unsigned<kDoubled>>;
    return widen<To>(widen<Doubled>(v));
  } else {
    if constexpr (kIs<From, uint8_t>) return V::from(vmovl_u8(vget_low_u8(v.raw)));
    if constexpr (kIs<From, int8_t>) return V::from(vmovl_s8(vget_low_s8(v.raw)));
    if constexpr (kIs<From, uint16_t>) return V::from(vmovl_u16(vget_low_u16(v.raw)));
    if constexpr (kIs<From, int16_t>) return V::from(vmovl_s16(vget_low_s16(v.raw)));
    if constexpr (kIs<From, uint32_t>) return V::from(vmovl_u32(vget_low_u32(v.raw)));
    if constexpr (kIs<From, int32_t>) return V::from(vmovl_s32(vget_low_s32(v.raw)));
    if constexpr (kIs<From, float>) return V::from(vcvt_f64_f32(vget_low_f32(v.raw)));
  }
}

template <class To, class From>
LANEWISE_INLINE Vec<To> pack_saturated(Vec<From> a, Vec<From> b) {
  using V = Vec<To>;
  if constexpr (kIs<To, int16_t>) return V::from(vqmovn_high_s32(vqmovn_s32(a.raw), b.raw));
  if constexpr (kIs<To, uint16_t>) return V::from(vqmovun_high_s32(vqmovun_s32(a.raw), b.raw));
  if constexpr (kIs<To, int8_t>) return V::from(vqmovn_high_s16(vqmovn_s16(a.raw), b.raw));
  if constexpr (kIs<To, uint8_t>) return V::from(vqmovun_high_s16(vqmovun_s16(a.raw), b.raw));
}

LANEWISE_INLINE Vec<int32_t> pack_truncated(Vec<double> a, Vec<double> b) {
  return Vec<int32_t>::from(vmovn_high_s64(vmovn_s64(vcvtq_s64_f64(a.raw)), vcvtq_s64_f64(b.raw)));
}

LANEWISE_INLINE Vec<float> pack_floats(Vec<double> a, Vec<double> b) {
  return Vec<float>::from(vcvt_high_f32_f64(vcvt_f32_f64(a.raw), b.raw));
}

LANEWISE_INLINE Vec<float> half_to_float(Vec<uint16_t> halves) {
  return Vec<float>::from(vcvt_f32_f16(vreinterpret_f16_u16(vget_low_u16(halves.raw))));
}

LANEWISE_INLINE Vec<uint16_t> float_to_half(Vec<float> values) {
  return Vec<uint16_t>::from(
      vcombine_u16(vreinterpret_u16_f16(vcvt_f16_f32(values.raw)), vdup_n_u16(0)));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_low(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(vzip1q_u8(a.bits(), b.bits()));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(vzip1q_u16(a.bits(), b.bits()));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(vzip1q_u32(a.bits(), b.bits()));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(vzip1q_u64(a.bits(), b.bits()));
}

template <class T>
LANEWISE_INLINE Vec<T> zip_high(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 1) return Vec<T>::from(vzip2q_u8(a.bits(), b.bits()));
  if constexpr (sizeof(T) == 2) return Vec<T>::from(vzip2q_u16(a.bits(), b.bits()));
  if constexpr (sizeof(T) == 4) return Vec<T>::from(vzip2q_u32(a.bits(), b.bits()));
  if constexpr (sizeof(T) == 8) return Vec<T>::from(vzip2q_u64(a.bits(), b.bits()));
}

template <class T, int Channels>
LANEWISE_INLINE void load_interleaved(const std::byte* from, Vec<T> (&channels)[Channels]) {
  const T* lanes = reinterpret_cast<const T*>(from);
  const auto unpack = [&channels](auto loaded) {
    for (int c = 0; c < Channels; ++c) channels[c] = Vec<T>::from(loaded.val[c]);
  };
  if constexpr (kIs<T, uint8_t> && Channels == 2) unpack(vld2q_u8(lanes));
  if constexpr (kIs<T, uint8_t> && Channels == 3) unpack(vld3q_u8(lanes));
  if constexpr (kIs<T, uint8_t> && Channels == 4) unpack(vld4q_u8(lanes));
  if constexpr (kIs<T, uint16_t> && Channels == 2) unpack(vld2q_u16(lanes));
  if constexpr (kIs<T, uint16_t> && Channels == 3) unpack(vld3q_u16(lanes));
  if constexpr (kIs<T, uint16_t> && Channels == 4) unpack(vld4q_u16(lanes));
  if constexpr (kIs<T, uint32_t> && Channels == 2) unpack(vld2q_u32(lanes));
  if constexpr (kIs<T, uint32_t> && Channels == 3) unpack(vld3q_u32(lanes));
  if constexpr (kIs<T, uint32_t> && Channels == 4) unpack(vld4q_u32(lanes));
  if constexpr (kIs<T, uint64_t> && Channels == 2) unpack(vld2q_u64(lanes));
  if constexpr (kIs<T, uint64_t> && Channels == 3) unpack(vld3q_u64(lanes));
  if constexpr (kIs<T, uint64_t> && Channels == 4) unpack(vld4q_u64(lanes));
}

template <class T, int Channels>
LANEWISE_INLINE void store_interleaved(std::byte* to, const Vec<T> (&channels)[Channels]) {
  T* lanes = reinterpret_cast<T*>(to);
  const auto& c = channels;
  // In Clang these intrinsics are macros, which would split a braced list at its commas.
  if constexpr (kIs<T, uint8_t> && Channels == 2) {
    vst2q_u8(lanes, (uint8x16x2_t{{c[0].raw, c[1].raw}}));
  }
  if constexpr (kIs<T, uint8_t> && Channels == 3) {
    vst3q_u8(lanes, (uint8x16x3_t{{c[0].raw, c[1].raw, c[2].raw}}));
  }
  if constexpr (kIs<T, uint8_t> && Channels == 4) {
    vst4q_u8(lanes, (uint8x16x4_t{{c[0].raw, c[1].raw, c[2].raw, c[3].raw}}));
  }
  if constexpr (kIs<T, uint16_t> && Channels == 2) {
    vst2q_u16(lanes, (uint16x8x2_t{{c[0].raw, c[1].raw}}));
  }
  if constexpr (kIs<T, uint16_t> && Channels == 3) {
    vst3q_u16(lanes, (uint16x8x3_t{{c[0].raw, c[1].raw, c[2].raw}}));
  }
  if constexpr (kIs<T, uint16_t> && Channels == 4) {
    vst4q_u16(lanes, (uint16x8x4_t{{c[0].raw, c[1].raw, c[2].raw, c[3].raw}}));
  }
  if constexpr (kIs<T, uint32_t> && Channels == 2) {
    vst2q_u32(lanes, (uint32x4x2_t{{c[0].raw, c[1].raw}}));
  }
  if constexpr (kIs<T, uint32_t> && Channels == 3) {
    vst3q_u32(lanes, (uint32x4x3_t{{c[0].raw, c[1].raw, c[2].raw}}));
  }
  if constexpr (kIs<T, uint32_t> && Channels == 4) {
    vst4q_u32(lanes, (uint32x4x4_t{{c[0].raw, c[1].raw, c[2].raw, c[3].raw}}));
  }
  if constexpr (kIs<T, uint64_t> && Channels == 2) {
    vst2q_u64(lanes, (uint64x2x2_t{{c[0].raw, c[1].raw}}));
  }
  if constexpr (kIs<T, uint64_t> && Channels == 3) {
    vst3q_u64(lanes, (uint64x2x3_t{{c[0].raw, c[1].raw, c[2].raw}}));
  }
  if constexpr (kIs<T, uint64_t> && Channels == 4) {
    vst4q_u64(lanes, (uint64x2x4_t{{c[0].raw, c[1].raw, c[2].raw, c[3].raw}}));
  }
}

}  // namespace
}  // namespace lanewise::simd
