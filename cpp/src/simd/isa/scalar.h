#pragma once

// The portable fallback: plain C++, one lane at a time. simd.h describes the interface.

#include <limits>

#include "simd/isa/lane_mask.h"
#include "simd/isa/single_block.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

constexpr bool kHasFma = false;
constexpr bool kMinMaxAreIeee = false;

template <class T, class LaneAt>
LANEWISE_INLINE Vec<T> generate(LaneAt lane_at) {
  Vec<T> result(0);
  for (int lane = 0; lane < Vec<T>::kLanes; ++lane)
    result.raw[lane] = static_cast<T>(lane_at(lane));
  return result;
}

template <class T>
LANEWISE_INLINE void store_streaming(void* to, Vec<T> v) {
  store(to, v);
}
LANEWISE_INLINE void finish_streaming() {}

template <class T>
LANEWISE_INLINE Vec<T> select(Mask<T> mask, Vec<T> a, Vec<T> b) {
  return keep_if(mask, a) | keep_if(~mask, b);
}

template <size_t Bytes>
LANEWISE_INLINE bool any(LaneMask<Bytes> mask) {
  const auto words = as<uint64_t>(mask.lanes).raw;
  return (words[0] | words[1]) != 0;
}

template <class T>
LANEWISE_INLINE Vec<T> fast_min(Vec<T> a, Vec<T> b) {
  return Vec<T>::from(a.raw < b.raw ? a.raw : b.raw);
}

template <class T>
LANEWISE_INLINE Vec<T> fast_max(Vec<T> a, Vec<T> b) {
  return Vec<T>::from(a.raw > b.raw ? a.raw : b.raw);
}

template <class T>
LANEWISE_INLINE Vec<T> mul_add(Vec<T> a, Vec<T> b, Vec<T> c) {
  return (a * b) + c;
}

template <class T>
LANEWISE_INLINE Vec<T> sqrt(Vec<T> v) {
  return generate<T>([v](int lane) {
    if constexpr (kIs<T, float>) return __builtin_sqrtf(v.raw[lane]);
    if constexpr (kIs<T, double>) return __builtin_sqrt(v.raw[lane]);
  });
}

template <Rounding Mode, class T>
LANEWISE_INLINE Vec<T> round(Vec<T> v) {
  using V = Vec<T>;
  // From this size on every float is whole, so adding it rounds the fraction away.
  constexpr T kWhole = 1 / std::numeric_limits<T>::epsilon();
  const V sign = v & V(-0.0);
  const V magnitude = v ^ sign;
  V whole = select(magnitude < V(kWhole), (magnitude + kWhole) - kWhole, magnitude);
  if constexpr (Mode == Rounding::TowardZero) whole = whole - keep_if(magnitude < whole, V(1));
  whole = whole | sign;
  if constexpr (Mode == Rounding::Down) whole = whole - keep_if(v < whole, V(1));
  if constexpr (Mode == Rounding::Up) whole = whole + keep_if(whole < v, V(1));
  return whole | sign;
}

LANEWISE_INLINE Vec<int32_t> round_to_int(Vec<float> v) {
  const auto is_in_range = (v ^ (v & -0.0F)) < Vec<float>(0x1p31F);
  return convert<int32_t>(round<Rounding::NearestEven>(keep_if(is_in_range, v)));
}

template <class To, class From>
LANEWISE_INLINE Vec<To> widen(Vec<From> v) {
  return generate<To>([v](int lane) { return v.raw[lane]; });
}

template <class To, class From>
LANEWISE_INLINE Vec<To> pack(Vec<From> a, Vec<From> b) {
  constexpr int kHalf = Vec<From>::kLanes;
  return generate<To>([a, b](int lane) { return (lane < kHalf ? a : b).raw[lane % kHalf]; });
}

template <class To, class From>
LANEWISE_INLINE Vec<To> pack_saturated(Vec<From> a, Vec<From> b) {
  constexpr From kLowest = std::numeric_limits<To>::min();
  constexpr From kHighest = std::numeric_limits<To>::max();
  const auto clamped = [](Vec<From> v) {
    return fast_min(fast_max(v, Vec<From>(kLowest)), Vec<From>(kHighest));
  };
  return pack<To>(clamped(a), clamped(b));
}

LANEWISE_INLINE Vec<int32_t> pack_truncated(Vec<double> a, Vec<double> b) {
  return pack<int32_t>(a, b);
}

LANEWISE_INLINE Vec<float> pack_floats(Vec<double> a, Vec<double> b) { return pack<float>(a, b); }

template <int Half>
struct Zip {
  static constexpr int source(int lane, int lanes) {
    return (lane / 2) + (Half * lanes / 2) + (lane % 2 * lanes);
  }
};

template <class T>
LANEWISE_INLINE Vec<T> zip_low(Vec<T> a, Vec<T> b) {
  return shuffle<Zip<0>>(a, b);
}

template <class T>
LANEWISE_INLINE Vec<T> zip_high(Vec<T> a, Vec<T> b) {
  return shuffle<Zip<1>>(a, b);
}

template <class T, int Channels>
LANEWISE_INLINE void load_interleaved(const std::byte* from, Vec<T> (&channels)[Channels]) {
  for (int channel = 0; channel < Channels; ++channel) {
    channels[channel] = generate<T>([from, channel](int lane) {
      return load_scalar<T>(from + (((lane * Channels) + channel) * sizeof(T)));
    });
  }
}

template <class T, int Channels>
LANEWISE_INLINE void store_interleaved(std::byte* to, const Vec<T> (&channels)[Channels]) {
  for (int index = 0; index < Channels * Vec<T>::kLanes; ++index) {
    store_scalar<T>(to + (index * sizeof(T)), channels[index % Channels].raw[index / Channels]);
  }
}

}  // namespace
}  // namespace lanewise::simd

#include "simd/isa/soft_half.h"
