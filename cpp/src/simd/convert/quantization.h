#pragma once

// Quantized codes by their definition, in lanes of int32.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

/// Still to be saturated to the type of the codes. NaN gives the zero point.
LANEWISE_INLINE Vec<int32_t> quantized(Vec<float> value, Vec<float> scale,
                                       Vec<int32_t> zero_point) {
  // Beyond every code, yet well within int32.
  const Vec<float> far = 0x1p17F;
  const Vec<float> steps = value / scale;
  return round_to_int(keep_if(~is_nan(steps), fast_min(far, fast_max(-far, steps)))) + zero_point;
}

LANEWISE_INLINE Vec<float> dequantized(Vec<int32_t> codes, Vec<float> scale,
                                       Vec<int32_t> zero_point) {
  return convert<float>(codes - zero_point) * scale;
}

}  // namespace
}  // namespace lanewise::simd
