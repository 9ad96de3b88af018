#pragma once

// float16 conversions from integer and float32 arithmetic, for ISAs without instructions for them.
// Included after the ISA's own `select`, `widen` and `pack_saturated`.

#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

constexpr int32_t kHalfRebias = (127 - 15) << 23;
constexpr int kHalfDroppedBits = 23 - 10;

LANEWISE_INLINE Vec<float> half_to_float(Vec<uint16_t> halves) {
  using I = Vec<int32_t>;
  const I bits = as<int32_t>(widen<uint32_t>(halves));
  const I magnitude = bits & 0x7FFF;
  // Rebiasing twice takes the largest exponent of a half to that of a float.
  const I normal = (magnitude << kHalfDroppedBits) + kHalfRebias +
                   keep_if(I(0x7BFF) < magnitude, I(kHalfRebias));
  const I subnormal = as<int32_t>(convert<float>(magnitude) * 0x1p-24F);
  return as<float>(select(magnitude < I(0x0400), subnormal, normal) | ((bits ^ magnitude) << 16));
}

LANEWISE_INLINE Vec<uint16_t> float_to_half(Vec<float> values) {
  using I = Vec<int32_t>;
  const I bits = as<int32_t>(values);
  const I magnitude = bits & 0x7FFFFFFF;
  const I odd = (magnitude >> kHalfDroppedBits) & 1;
  const I normal = (magnitude - kHalfRebias + 0x0FFF + odd) >> kHalfDroppedBits;
  // Floats just above 0.5 are 2^-24 apart, as subnormal halves are, so this addition rounds.
  const I subnormal = as<int32_t>(as<float>(magnitude) + 0.5F) - as<int32_t>(Vec<float>(0.5F));
  I half = select(magnitude < as<int32_t>(Vec<float>(0x1p-14F)), subnormal, normal);
  half = select(I(0x7F800000) < magnitude, I(0x7E00), fast_min(half, I(0x7C00)));
  half = half | ((bits >> 16) & 0x8000);
  return pack_saturated<uint16_t>(half, half);
}

}  // namespace
}  // namespace lanewise::simd
