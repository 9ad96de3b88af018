#pragma once

// The layout of a float, and moving between integers and exponents without a conversion.

#include <limits>

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

template <class T>
struct Float {
  using Bits = Unsigned<sizeof(T)>;
  static constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr T kMinNormal = std::numeric_limits<T>::min();
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();
  /// Adding this rounds a small number to an integer, and leaves that in the sum's low bits.
  static constexpr T kRounder = T{1.5} * static_cast<T>(Bits{1} << kFractionBits);
  /// Scaling by 2^kHeadroom makes every subnormal number normal, with a few bits to spare.
  static constexpr int kHeadroom = 8 * sizeof(T);
  static constexpr T kUp = kIs<T, float> ? 0x1p32 : 0x1p64;
  static constexpr T kDown = 1 / kUp;
};

constexpr double kLn2 = 0.6931471805599453094;
constexpr double kLog2OfE = 1.4426950408889634074;

template <class T>
LANEWISE_INLINE Vec<Unsigned<sizeof(T)>> bits_of(Vec<T> v) {
  return as<Unsigned<sizeof(T)>>(v);
}

/// 2^n from kRounder + kBias + n, for the exponent n of a normal number. n = -kBias gives 0.
template <class T>
LANEWISE_INLINE Vec<T> power_of_two(Vec<T> biased) {
  return as<T>(bits_of(biased) << Float<T>::kFractionBits);
}

/// Guards the extra work that unusual lanes need. That work must leave the other lanes' bits alone.
template <size_t Bytes>
LANEWISE_INLINE bool rarely(LaneMask<Bytes> mask) {
  return __builtin_expect(any(mask), 0);
}

}  // namespace
}  // namespace lanewise::simd
