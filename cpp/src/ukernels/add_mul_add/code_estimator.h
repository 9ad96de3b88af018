#pragma once

#include "simd/codecs.h"
#include "simd/fixed_codes.h"
#include "simd/fold.h"
#include "ukernels/add_mul_add.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// Estimates the codes of a quantized AddMulAdd, for FixedCodes to round. The definition takes
/// eight rounded operations, one a division; four multiply-adds give the same real number.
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
        to_fixed_(kFixedOne / job.out.scale),
        lowest_(code_of(out, -__builtin_inff())),
        highest_(code_of(out, __builtin_inff())),
        largest_sum_(255 * (job.x1.scale + job.x2.scale)),
        out_(job.out),
        has_tame_scales_(is_tame_scale(job.x1.scale) && is_tame_scale(job.x2.scale) &&
                         is_tame_scale(job.out.scale)) {}

  /// Sets the margin for a row with these coefficients. False if it would be too wide to help.
  bool prepare(const std::byte* mul, const std::byte* add, int64_t count) {
    const float reach = ((largest_sum_ * largest(mul, count)) + largest(add, count)) / out_.scale;
    if (!has_tame_scales_ || !(reach < kLongestReach)) return false;
    // No term exceeds `reach` codes. The long way errs by at most 5 * 2^-24 of that, and the
    // estimate by 7, or 11 without FMA; call it 24. The constant covers the last two roundings.
    fixed_ =
        FixedCodes(out_.zero_point, static_cast<int32_t>(reach * (24 * 0x1p-24F * kFixedOne)) + 4);
    return true;
  }

  /// False, leaving `codes` unspecified, if any of this step's is in doubt.
  template <class Step, class Mul, class Add>
  LANEWISE_INLINE bool estimate(const std::byte* x1, const std::byte* x2, Step at, Mul mul, Add add,
                                Vec<Code>& codes) const {
    const auto fixed_point = [&](int part) LANEWISE_INLINE_LAMBDA {
      const auto here = at.skip(part * Codec::kPartLanes);
      const auto read = [here](const std::byte* row) LANEWISE_INLINE_LAMBDA {
        return convert<float>(widen<int32_t>(load<Code, Codec::kPartLanes>(row, here)));
      };
      const Vec<float> sum = mul_add(read(x2), scale2_, mul_add(read(x1), scale1_, offset_));
      return mul_add(mul_add(sum, mul(here), add(here)), to_fixed_, fixed_.bias());
    };
    const bool is_certain = fixed_.round(fixed_point, codes);
    codes = fast_min(highest_, fast_max(lowest_, codes));
    return is_certain;
  }

 private:
  // Here a fifth of AVX2's steps would be in doubt.
  static constexpr float kLongestReach = 2048;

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
    return as<float>(combine_lanes<Greatest>(most)).raw[0];
  }

  Vec<float> scale1_, scale2_, offset_, to_fixed_;
  FixedCodes fixed_{0, 0};
  Vec<Code> lowest_, highest_;
  float largest_sum_;
  Affine out_;
  bool has_tame_scales_;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
