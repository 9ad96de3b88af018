#pragma once

// Conversions between integers and floats that ISAs lack, or leave undefined out of range.

#include <limits>

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

/// Around this number, doubles are one apart: adding it puts a small integer in the low bits.
constexpr double kIntegerBias = 0x1.8p52;

/// For magnitudes below 2^51.
template <class T>
LANEWISE_INLINE Vec<double> small_integer_to_double(Vec<T> v) {
  return as<double>(v + as<T>(Vec<double>(kIntegerBias))) - kIntegerBias;
}

/// For whole numbers of magnitude below 2^51.
LANEWISE_INLINE Vec<int64_t> small_double_to_integer(Vec<double> v) {
  return as<int64_t>(v + kIntegerBias) - as<int64_t>(Vec<double>(kIntegerBias));
}

/// Each half converts exactly, so the sum rounds once.
template <class T>
LANEWISE_INLINE Vec<double> integer_to_double(Vec<T> v) {
  using U = Vec<uint64_t>;
  constexpr bool kIsSigned = std::is_signed_v<T>;
  const U bits = as<uint64_t>(v) ^ (kIsSigned ? uint64_t{1} << 63 : 0);
  const Vec<double> high = as<double>(bits >> 32) | 0x1p84;
  const Vec<double> low = as<double>(bits & 0xFFFFFFFF) | 0x1p52;
  return (high - (0x1p84 + (kIsSigned ? 0x1p63 : 0) + 0x1p52)) + low;
}

/// Replaces the lowest `Count` bits by one sticky bit just above them. Rounding the result to two
/// or more bits fewer gives what rounding the original would, so two roundings act as one.
template <int Count, class T>
LANEWISE_INLINE Vec<T> round_to_odd(Vec<T> v) {
  const Vec<uint64_t> dropped = (uint64_t{1} << Count) - 1;
  const Vec<uint64_t> bits = as<uint64_t>(v);
  return as<T>((bits | ((bits & dropped) + dropped)) & ~dropped);
}

/// A 64-bit integer as a double that rounds to any narrower float as the integer would.
template <class T>
LANEWISE_INLINE Vec<double> integer_to_odd_double(Vec<T> v) {
  const Vec<uint64_t> offset = std::is_signed_v<T> ? uint64_t{1} << 52 : 0;
  const auto is_exact = ((as<uint64_t>(v) + offset) >> 53) == Vec<uint64_t>(0);
  return integer_to_double(select(is_exact, v, round_to_odd<11>(v)));
}

/// Clamps floats to what truncates into the range of `To`, and makes NaN 0.
template <class To, class From>
LANEWISE_INLINE Vec<From> clamp_for(Vec<From> v) {
  constexpr From kLowest = std::numeric_limits<To>::min();
  // A highest value that is not exact rounds up to a power of two, which is out of range.
  constexpr auto kLimit = static_cast<From>(std::numeric_limits<To>::max());
  constexpr From kCeiling = sizeof(To) < sizeof(From)
                                ? kLimit
                                : kLimit * (1 - (std::numeric_limits<From>::epsilon() / 2));
  const Vec<From> floored = std::is_signed_v<To>
                                ? fast_max(Vec<From>(kLowest), keep_if(~is_nan(v), v))
                                : keep_if(v > Vec<From>(0), v);
  return fast_min(Vec<From>(kCeiling), floored);
}

/// Truncates, saturates to the range of `To`, and makes NaN 0. The result has the lane size of
/// `From`: int32 from floats, for `To` of up to 32 bits, and int64 from doubles.
template <class To, class From>
LANEWISE_INLINE Vec<Signed<sizeof(From)>> truncate_saturated(Vec<From> v) {
  using V = Vec<From>;
  using I = Vec<Signed<sizeof(From)>>;
  constexpr To kHighest = std::numeric_limits<To>::max();
  constexpr auto kLimit = static_cast<From>(kHighest);
  constexpr bool kIsExact = sizeof(To) < sizeof(From);

  const V clamped = clamp_for<To>(v);
  I result;
  if constexpr (kIs<To, uint32_t> && kIs<From, float>) {
    // The upper half of the range wraps to the negative integers that have its bits.
    result = convert<int32_t>(clamped - keep_if(clamped >= V(0x1p31F), V(0x1p32F)));
  } else if constexpr (kIs<From, float>) {
    result = convert<int32_t>(clamped);
  } else if constexpr (kIsExact) {
    result = small_double_to_integer(round<Rounding::TowardZero>(clamped));
  } else {
    const V whole = round<Rounding::TowardZero>(clamped);
    const V high = round<Rounding::Down>(whole * 0x1p-32);
    result =
        (as<int64_t>(high + kIntegerBias) << 32) + small_double_to_integer(whole - (high * 0x1p32));
  }
  if constexpr (kIsExact) return result;
  return select(v >= V(kLimit), I(static_cast<typename I::Lane>(kHighest)), result);
}

/// The same for floats, but may leave it to a saturating pack to narrow the range from int32's.
template <class To>
LANEWISE_INLINE Vec<int32_t> truncate_for_pack(Vec<float> v) {
#if defined(LANEWISE_TARGET_NEON)
  return kIs<To, uint32_t> ? Vec<int32_t>::from(vcvtq_u32_f32(v.raw))
                           : Vec<int32_t>::from(vcvtq_s32_f32(v.raw));
#else
  return truncate_saturated<To>(v);
#endif
}

/// Clamps integers to the range of `To`.
template <class To, class From>
LANEWISE_INLINE Vec<From> saturate(Vec<From> v) {
  constexpr To kLowest = std::numeric_limits<To>::min();
  constexpr To kHighest = std::numeric_limits<To>::max();
  if constexpr (std::is_signed_v<From> && (std::is_unsigned_v<To> || sizeof(To) < sizeof(From))) {
    v = fast_max(v, Vec<From>(kLowest));
  }
  if constexpr (uint64_t{kHighest} < uint64_t{std::numeric_limits<From>::max()}) {
    v = fast_min(v, Vec<From>(kHighest));
  }
  return v;
}

}  // namespace
}  // namespace lanewise::simd
