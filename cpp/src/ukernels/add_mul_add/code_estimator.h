#pragma once

#include "simd/codecs.h"
#include "ukernels/add_mul_add.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// A shortcut to the codes of a quantized AddMulAdd, for all but a few steps.
///
/// The defined result takes eight rounded operations, one a division. Four multiply-adds give the
/// same real number with other rounding errors, as a 16.16 fixed-point code. Both lie within a
/// known margin of the true value, so they round to the same code unless the estimate is that close
/// to a tie. Only such steps need the long way.
template <class Code>
class CodeEstimator {
 public:
  using Codec = QuantizedCodec<Code>;

  /// `out` is the codec of the long way, with its clamp.
  CodeEstimator(const detail::AddMulAddBlock& job, const Codec& out)
      : scale1_(job.x1.scale),
        scale2_(job.x2.scale),
        offset_(static_cast<float>((-job.x1.zero_point * double{job.x1.scale}) -
                                   (job.x2.zero_point * double{job.x2.scale}))),
        to_fixed_(kOne / job.out.scale),
        lowest_(code_of(out, -__builtin_inff())),
        highest_(code_of(out, __builtin_inff())),
        largest_sum_(255 * (job.x1.scale + job.x2.scale)),
        out_(job.out),
        has_tame_scales_(is_tame(job.x1.scale) && is_tame(job.x2.scale) && is_tame(job.out.scale)) {
  }

  /// Sets the margin for a row with these coefficients. False if it would be too wide to help.
  bool prepare(const std::byte* mul, const std::byte* add, int64_t count) {
    const float reach = ((largest_sum_ * largest(mul, count)) + largest(add, count)) / out_.scale;
    if (!has_tame_scales_ || !(reach < kLongestReach)) return false;
    // No term exceeds `reach` codes. The long way errs by at most 5 * 2^-24 of that, and the
    // estimate by 7, or 11 without FMA; call it 24. The constant covers the last two roundings.
    const int32_t margin = static_cast<int32_t>(reach * (24 * 0x1p-24F * kOne)) + 4;
    bias_ = ((static_cast<float>(out_.zero_point) + 0.5F) * kOne) + static_cast<float>(margin);
    doubt_ = 2 * margin;
    return true;
  }

  /// False, leaving `codes` unspecified, if any of this step's is in doubt.
  template <class Step, class Mul, class Add>
  LANEWISE_INLINE bool estimate(const std::byte* x1, const std::byte* x2, Step at, Mul mul, Add add,
                                Vec<Code>& codes) const {
    Vec<int32_t> whole[Codec::kParts];
    Vec<uint16_t> least = UINT16_MAX;
    for (int part = 0; part < Codec::kParts; ++part) {
      const auto here = at.skip(part * Codec::kPartLanes);
      const auto read = [here](const std::byte* row) LANEWISE_INLINE_LAMBDA {
        return convert<float>(widen<int32_t>(load<Code, Codec::kPartLanes>(row, here)));
      };
      const Vec<float> sum = mul_add(read(x2), scale2_, mul_add(read(x1), scale1_, offset_));
      const Vec<int32_t> fixed =
          convert<int32_t>(mul_add(mul_add(sum, mul(here), add(here)), to_fixed_, bias_));
      whole[part] = fixed >> 16;
      least = part == 0 ? as<uint16_t>(fixed) : fast_min(least, as<uint16_t>(fixed));
    }
    codes = fast_min(highest_, fast_max(lowest_, pack_bytes_saturated<Code>(whole[0], whole[1],
                                                                            whole[2], whole[3])));
    return !any((as<int32_t>(least) & 0xFFFF) < doubt_);
  }

 private:
  static constexpr float kOne = 0x1p16F;
  // Here a fifth of AVX2's steps would be in doubt.
  static constexpr float kLongestReach = 2048;

  /// Far enough from the ends of float32 that nothing overflows, and underflow cannot matter.
  static bool is_tame(float scale) { return scale > 0x1p-60F && scale < 0x1p60F; }

  static Vec<Code> code_of(const Codec& codec, Vec<float> value) {
    return codec.encode({{value, value, value, value}});
  }

  /// The largest magnitude, or NaN: as integers, magnitudes keep their order and NaN is above them.
  static float largest(const std::byte* floats, int64_t count) {
    if (count == 1) return __builtin_fabsf(load_scalar<float>(floats));
    Vec<int32_t> most = 0;
    map_row<Vec<float>::kLanes>(
        count, [floats](auto at) { return as<int32_t>(abs(load<float>(floats, at))); },
        [&most](auto /*at*/, Vec<int32_t> bits) { most = fast_max(most, bits); });
    int32_t bits = 0;
    for (int lane = 0; lane < Vec<int32_t>::kLanes; ++lane)
      bits = most.raw[lane] > bits ? most.raw[lane] : bits;
    return load_scalar<float>(&bits);
  }

  Vec<float> scale1_, scale2_, offset_, to_fixed_;
  /// The zero point, a half to round with, and the margin, so that doubt is a small fraction.
  Vec<float> bias_ = 0;
  Vec<int32_t> doubt_ = 0;
  Vec<Code> lowest_, highest_;
  float largest_sum_;
  Affine out_;
  bool has_tame_scales_;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
