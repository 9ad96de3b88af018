#pragma once

#include <limits>

#include "simd/convert/codecs.h"
#include "simd/convert/fixed_codes.h"
#include "simd/fold.h"
#include "simd/in_blocks.h"
#include "ukernels/add_mul_add/add_mul_add.h"
#include "ukernels/add_mul_add/row_terms.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// Estimates the codes of a quantized AddMulAdd, for FixedCodes to round. The definition takes
/// eight rounded operations, one a division. Here the two codes are weighted and summed exactly, as
/// integers, and all else is folded into one multiply-add.
template <class Code>
class CodeEstimator {
 public:
  using Codec = QuantizedCodec<Code>;

  /// `out` is the codec of the long way, with its clamp.
  CodeEstimator(const detail::AddMulAddBlock& job, const Codec& out, RowTerms<4>& terms)
      : terms_(&terms),
        weights_(as<int16_t>(Vec<int32_t>(job.weights.x1 + (job.weights.x2 << 16)))),
        lowest_(code_of(out, -__builtin_inff())),
        highest_(code_of(out, __builtin_inff())),
        zero_sum_(static_cast<float>(kWidened * ((job.weights.x1 * job.x1.zero_point) +
                                                 (job.weights.x2 * job.x2.zero_point)))),
        to_fixed_(kFixedOne / job.out.scale),
        sum_to_fixed_(static_cast<float>(job.weights.unit / kWidened * kFixedOne / job.out.scale)),
        error_by_mul_(error_of(job.x1) + error_of(job.x2) +
                      static_cast<float>(256 * job.weights.error)),
        zero_point_(job.out.zero_point),
        has_tame_scales_(is_tame_scale(job.x1.scale) && is_tame_scale(job.x2.scale) &&
                         is_tame_scale(job.out.scale) && is_tame_scale(sum_to_fixed_)) {}

  /// Folds a row's coefficients. False if the margin would be too wide to help.
  template <bool IsSplat>
  bool prepare(const std::byte* mul, const std::byte* add, int64_t cols) {
    if (!has_tame_scales_ || cols < Codec::kLanes) return false;
    // What adding the bias and the other roundings of values near the range of codes can cost.
    constexpr float kLeastMargin = 7;
    const int64_t count = IsSplat ? 1 : cols;
    const float error =
        (error_by_mul_ * largest(mul, count)) + (4 * kRounding * largest(add, count));
    const float margin = (error * to_fixed_) + kLeastMargin;
    if (!(margin < kWidestMargin)) return false;
    fixed_ = FixedCodes(zero_point_, static_cast<int32_t>(margin));

    const auto fold = [this](Vec<float> muls, Vec<float> adds) LANEWISE_INLINE_LAMBDA {
      const Vec<float> slope = muls * sum_to_fixed_;
      const Vec<float> offset = mul_add(adds, Vec<float>(to_fixed_), fixed_.bias());
      return RowTerms<4>::Coefficients{slope, mul_add(slope, Vec<float>(-zero_sum_), offset)};
    };
    if constexpr (IsSplat) {
      terms_->splat(fold(load_scalar<float>(mul), load_scalar<float>(add)));
    } else {
      terms_->fill(cols, [&](int64_t first, RowTerms<4>::StepCoefficients& terms) {
        for (int part = 0; part < 4; ++part) {
          const int64_t offset = (first * sizeof(float)) + (part * kBlockBytes);
          terms[part] = fold(load_blocks<float>(mul + offset, 4 * kBlockBytes),
                             load_blocks<float>(add + offset, 4 * kBlockBytes));
        }
      });
    }
    return true;
  }

  /// False, leaving `codes` unspecified, if any of this step's is in doubt.
  template <bool IsSplat>
  LANEWISE_INLINE bool compute(const std::byte* x1, const std::byte* x2, Whole at,
                               Vec<Code>& codes) const {
    const Vec<Code> a = load<Code>(x1, at);
    const Vec<Code> b = load<Code>(x2, at);
    const Vec<Code> pairs[] = {zip_low(a, b), zip_high(a, b)};
    const auto fixed_point = [&](int part) LANEWISE_INLINE_LAMBDA {
      const Vec<Code> low = kWidened == 1 ? pairs[part / 2] : 0;
      const Vec<Code> high = kWidened == 1 ? 0 : pairs[part / 2];
      const auto wide = as<int16_t>(part % 2 == 0 ? zip_low(low, high) : zip_high(low, high));
      const auto& [slope, intercept] = terms_->at<IsSplat>(at.index, part);
      return mul_add(convert<float>(multiply_pairs(wide, weights_)), slope, intercept);
    };
    const bool is_certain = fixed_.round(
        fixed_point, codes,
        [](auto... parts) LANEWISE_INLINE_LAMBDA { return pack_bytes_in_blocks<Code>(parts...); });
    codes = fast_min(highest_, fast_max(lowest_, codes));
    return is_certain;
  }

 private:
  static constexpr float kRounding = 0x1p-24F;
  // Here a fifth of AVX2's steps would be in doubt.
  static constexpr float kWidestMargin = 224;
  /// A signed code keeps its sign as the high byte of an int16, and so grows by this factor.
  static constexpr int32_t kWidened = std::is_signed_v<Code> ? 256 : 1;

  /// An input's real value is rounded three times the long way, and as often in the estimate, where
  /// its zero point's is too. Add is rounded four times. All count a multiply-add as two.
  static float error_of(Affine input) {
    constexpr int32_t kLowest = std::numeric_limits<Code>::min();
    const int32_t below = input.zero_point - kLowest;
    const int32_t farthest = below > 127 ? below : 255 - below;
    return kRounding * input.scale *
           static_cast<float>((6 * farthest) + (3 * __builtin_abs(input.zero_point)));
  }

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

  RowTerms<4>* terms_;
  Vec<int16_t> weights_;
  Vec<Code> lowest_, highest_;
  FixedCodes fixed_{0, 0};
  float zero_sum_;  ///< The weighted sum of the two zero points.
  float to_fixed_, sum_to_fixed_;
  float error_by_mul_;  ///< How far the two ways can differ, as real values, for each unit of mul.
  int32_t zero_point_;
  bool has_tame_scales_;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
