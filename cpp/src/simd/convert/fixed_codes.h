#pragma once

// A shortcut to 8-bit codes whose definition is slow to follow, as a division is.
//
// Estimate each code in 16.16 fixed point, within a known margin of what the definition would
// round. The two then round alike unless the estimate is within that margin of a tie, which is
// rare; only those steps need to go the long way.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

constexpr float kFixedOne = 0x1p16F;

/// Far enough from the ends of float32 that no estimate overflows, and underflow cannot matter.
constexpr bool is_tame_scale(float scale) { return scale > 0x1p-60F && scale < 0x1p60F; }

class FixedCodes {
 public:
  /// `margin` is in units of the last place, and covers the rounding of the sum with `bias()`.
  LANEWISE_INLINE FixedCodes(int32_t zero_point, int32_t margin)
      : bias_(((static_cast<float>(zero_point) + 0.5F) * kFixedOne) + static_cast<float>(margin)),
        doubt_(2 * margin) {}

  /// What to add to each estimate: the zero point, a half to round with, and the margin, which
  /// leaves the doubtful ones with the smallest fractions.
  LANEWISE_INLINE Vec<float> bias() const { return bias_; }

  /// Rounds and saturates `estimate(part)`, for four parts. False if any code is in doubt, as is
  /// that of whatever `round_to_int` neither converts nor saturates.
  template <class Code, class Estimate>
  LANEWISE_INLINE bool round(Estimate estimate, Vec<Code>& codes) const {
    return round(estimate, codes, [](auto... parts) LANEWISE_INLINE_LAMBDA {
      return pack_bytes_saturated<Code>(parts...);
    });
  }

  /// The same, for parts whose lanes `pack` knows the order of.
  template <class Code, class Estimate, class Pack>
  LANEWISE_INLINE bool round(Estimate estimate, Vec<Code>& codes, Pack pack) const {
    Vec<int32_t> whole[4];
    Vec<uint16_t> least = UINT16_MAX;
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      const Vec<int32_t> fixed = round_to_int(estimate(part));
      whole[part] = fixed >> 16;
      least = part == 0 ? as<uint16_t>(fixed) : fast_min(least, as<uint16_t>(fixed));
    }
    codes = pack(whole[0], whole[1], whole[2], whole[3]);
    return !any((as<int32_t>(least) & 0xFFFF) < doubt_);
  }

 private:
  Vec<float> bias_;
  Vec<int32_t> doubt_;
};

}  // namespace
}  // namespace lanewise::simd
