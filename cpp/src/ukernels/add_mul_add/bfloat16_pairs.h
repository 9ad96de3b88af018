#pragma once

#include "simd/in_register.h"
#include "simd/row.h"
#include "simd/special.h"
#include "ukernels/add_mul_add/row_terms.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// AddMulAdd on bfloat16, with the even elements in one vector and the odd in another. Each then
/// stays in its own 32 bits, which saves the codec's shuffles both ways.
template <class Activation>
class BFloat16Pairs {
 public:
  BFloat16Pairs(Activation activation, RowTerms<2>& terms)
      : activation_(activation), terms_(&terms) {}

  /// Takes a row's coefficients. False if it is too short.
  template <bool IsSplat>
  bool prepare(const std::byte* mul, const std::byte* add, int64_t cols) {
    if (cols < Vec<uint16_t>::kLanes) return false;
    if constexpr (IsSplat) {
      terms_->splat({load_scalar<float>(mul), load_scalar<float>(add)});
    } else {
      terms_->fill(cols, [mul, add](int64_t first, RowTerms<2>::StepCoefficients& terms) {
        Vec<uint32_t> muls[2];
        Vec<uint32_t> adds[2];
        load_interleaved(mul + (first * sizeof(float)), muls);
        load_interleaved(add + (first * sizeof(float)), adds);
        for (int i = 0; i < 2; ++i) terms[i] = {as<float>(muls[i]), as<float>(adds[i])};
      });
    }
    return true;
  }

  /// False, leaving `results` unspecified, if one may be NaN, which rounding could carry away.
  template <bool IsSplat>
  LANEWISE_INLINE bool compute(const std::byte* x1, const std::byte* x2, Whole at,
                               Vec<uint16_t>& results) const {
    const auto a = as<uint32_t>(in_register(load<uint16_t>(x1, at)));
    const auto b = as<uint32_t>(in_register(load<uint16_t>(x2, at)));
    const auto finish = [&](Vec<float> sum, int part) LANEWISE_INLINE_LAMBDA {
      const auto& [mul, add] = terms_->at<IsSplat>(at.index, part);
      return activation_((sum * mul) + add);
    };
    const Vec<float> even = finish(as<float>(a << 16) + as<float>(b << 16), 0);
    const Vec<float> odd = finish(as<float>(a & 0xFFFF0000) + as<float>(b & 0xFFFF0000), 1);

    // This rounds ties up. They leave a low half of zero, and go back if they are now odd.
    const Vec<uint32_t> even_bits = as<uint32_t>(even) + 0x8000;
    const Vec<uint32_t> odd_bits = as<uint32_t>(odd) + 0x8000;
    const Vec<uint16_t> low = alternate(even_bits, odd_bits << 16);
    results = alternate(even_bits >> 16, odd_bits) & ~excess(1, low);
    return !any(may_be_nan(even, odd));
  }

 private:
  struct Alternating {
    static constexpr int source(int lane, int lanes) { return lane + (lane % 2 * lanes); }
  };

  /// The low halves of one vector's lanes, and the high halves of the other's.
  static LANEWISE_INLINE Vec<uint16_t> alternate(Vec<uint32_t> low, Vec<uint32_t> high) {
    return shuffle<Alternating>(as<uint16_t>(low), as<uint16_t>(high));
  }

  Activation activation_;
  RowTerms<2>* terms_;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
