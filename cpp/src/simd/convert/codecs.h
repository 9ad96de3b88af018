#pragma once

// How each storage type becomes vectors to compute with, and back.
//
// A codec handles `kLanes` elements a step, as `kParts` vectors: enough that its result fills a
// whole register, since a narrow store costs as much as a full one.

#include <limits>

#include "simd/row.h"
#include "simd/special.h"

namespace lanewise::simd {
namespace {

template <class T, int Count>
struct Parts {
  LANEWISE_INLINE Vec<T>& operator[](int index) { return vectors[index]; }
  LANEWISE_INLINE const Vec<T>& operator[](int index) const { return vectors[index]; }

  Vec<T> vectors[Count];
};

template <class ComputeType, class StoredType, int PartCount>
struct Codec {
  using Compute = ComputeType;
  using Stored = Vec<StoredType>;
  using Values = Parts<Compute, PartCount>;
  static constexpr int kParts = PartCount;
  static constexpr int kPartLanes = Vec<Compute>::kLanes;
  static constexpr int kLanes = kParts * kPartLanes;
};

/// A type that is computed as it is stored.
template <class T>
struct PlainCodec : Codec<T, T, 1> {
  template <class Step>
  LANEWISE_INLINE Parts<T, 1> decode(const std::byte* row, Step at) const {
    return {load<T>(row, at)};
  }
  LANEWISE_INLINE Vec<T> encode(Parts<T, 1> values) const { return values[0]; }
};

struct HalfCodec : Codec<float, uint16_t, 1> {
  template <class Step>
  LANEWISE_INLINE Values decode(const std::byte* row, Step at) const {
    if constexpr (!kIs<Step, Partial>) return {load_halves(row + (at.index * 2))};
    return {half_to_float(load<uint16_t, kLanes>(row, at))};
  }
  LANEWISE_INLINE Stored encode(Values values) const { return float_to_half(values[0]); }
};

struct BFloat16Codec : Codec<float, uint16_t, 2> {
  template <class Step>
  LANEWISE_INLINE Values decode(const std::byte* row, Step at) const {
    Values values;
    for (int part = 0; part < kParts; ++part) {
      const auto here = at.skip(part * kPartLanes);
      values[part] = kIs<Step, Partial> ? bfloat16_to_float(load<uint16_t, kPartLanes>(row, here))
                                        : load_bfloat16s(row + (here.index * 2));
    }
    return values;
  }

  LANEWISE_INLINE Stored encode(Values values) const {
    // Rounding could carry a NaN into infinity or zero.
    if (__builtin_expect(any(may_be_nan(values[0], values[1])), 0)) {
      for (Vec<float>& v : values.vectors) v = select(is_nan(v), Vec<float>(__builtin_nanf("")), v);
    }
    // Rounds ties away from zero, and parts the halves of the floats.
    const auto apart = [](Vec<float> v) LANEWISE_INLINE_LAMBDA {
      const auto halves = as<uint16_t>(as<uint32_t>(v) + 0x8000);
      return as<uint64_t>(shuffle<EvenThenOddInBlocks>(halves, halves));
    };
    const Stored low = as<uint16_t>(zip_low(apart(values[0]), apart(values[1])));
    const Stored high = as<uint16_t>(zip_high(apart(values[0]), apart(values[1])));
    // A tie has left a low half of zero, and goes back if it is now odd.
    const auto rounded = as<uint64_t>(high & ~excess(1, low));
    return as<uint16_t>(shuffle<EvenThenOdd>(rounded, rounded));
  }

 private:
  struct EvenThenOdd {
    static constexpr int source(int lane, int lanes) {
      return (2 * lane % lanes) + (2 * lane / lanes);
    }
  };
  struct EvenThenOddInBlocks {
    static constexpr int source(int lane, int /*lanes*/) {
      return (lane / 8 * 8) + EvenThenOdd::source(lane % 8, 8);
    }
  };
};

/// 8 or 16-bit codes: real = (code - zero_point) * scale.
template <class Code>
class QuantizedCodec : public Codec<float, Code, sizeof(float) / sizeof(Code)> {
  using Base = Codec<float, Code, sizeof(float) / sizeof(Code)>;
  using Values = typename Base::Values;
  static constexpr int32_t kLowest = std::numeric_limits<Code>::min();
  static constexpr int32_t kHighest = std::numeric_limits<Code>::max();

 public:
  LANEWISE_INLINE QuantizedCodec(Vec<float> scale, Vec<int32_t> zero_point)
      : scale_(scale),
        zero_point_(zero_point),
        low_(convert<float>(kLowest - zero_point)),
        high_(convert<float>(kHighest - zero_point)) {}

  /// Makes `encode` clamp its values first. That is free: division keeps their order, so the
  /// bounds join the ones that it saturates to.
  LANEWISE_INLINE void clamp_to(Vec<float> low, Vec<float> high) {
    const Vec<float> new_low = saturated(low / scale_);
    high_ = saturated(high / scale_);
    low_ = new_low;
  }

  template <class Step>
  LANEWISE_INLINE Values decode(const std::byte* row, Step at) const {
    Values values;
    for (int part = 0; part < Base::kParts; ++part) {
      const auto codes = load<Code, Base::kPartLanes>(row, at.skip(part * Base::kPartLanes));
      values[part] = convert<float>(widen<int32_t>(codes) - zero_point_) * scale_;
    }
    return values;
  }

  LANEWISE_INLINE Vec<Code> encode(Values values) const {
    if constexpr (sizeof(Code) == 2) {
      return pack_saturated<Code>(codes(values[0]), codes(values[1]));
    } else {
      return pack_bytes_saturated<Code>(codes(values[0]), codes(values[1]), codes(values[2]),
                                        codes(values[3]));
    }
  }

 private:
  LANEWISE_INLINE Vec<float> saturated(Vec<float> v) const {
    return fast_min(high_, fast_max(low_, v));
  }

  /// NaN gives the zero point.
  LANEWISE_INLINE Vec<int32_t> codes(Vec<float> value) const {
    return round_to_int(keep_if(~is_nan(value), saturated(value / scale_))) + zero_point_;
  }

  Vec<float> scale_;
  Vec<int32_t> zero_point_;
  Vec<float> low_;
  Vec<float> high_;
};

}  // namespace
}  // namespace lanewise::simd
