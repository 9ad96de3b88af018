#include "simd/convert/fixed_codes.h"
#include "simd/convert/quantization.h"
#include "ukernels/elementwise/shortcut.h"
#include "ukernels/prefetch_ahead.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class Code, class Part>
LANEWISE_INLINE Vec<Code> pack_codes(Part part) {
  if constexpr (sizeof(Code) == 2) {
    return pack_saturated<Code>(part(0), part(1));
  } else {
    return pack_bytes_saturated<Code>(part(0), part(1), part(2), part(3));
  }
}

template <class Code>
struct Quantize {
  template <class Floats, class Integers>
  static LANEWISE_INLINE Vec<Code> step(int /*part*/, const Floats& values, const Floats& scales,
                                        const Integers& zero_points) {
    return pack_codes<Code>([&](int part) LANEWISE_INLINE_LAMBDA {
      return quantized(values[part], scales[part], zero_points[part]);
    });
  }
};

template <class Code>
struct Dequantize {
  static LANEWISE_INLINE Vec<float> apply(Vec<Code> codes, Vec<float> scale,
                                          Vec<int32_t> zero_point) {
    return dequantized(widen<int32_t>(codes), scale, zero_point);
  }

  template <class Codes, class Floats, class Integers>
  static LANEWISE_INLINE Vec<float> step(int part, const Codes& codes, const Floats& scales,
                                         const Integers& zero_points) {
    constexpr int kBytes = Vec<float>::kLanes * sizeof(Code);
    const auto narrow = load_low<Code, kBytes>(codes.data() + (part * kBytes));
    return apply(narrow, scales[part], zero_points[part]);
  }
};

template <class Code>
constexpr Loop kDividingLoop = SpanLoop<Quantize<Code>, 1, Code, float, float, int32_t>::run;

/// With one scale for the whole span, multiplies by its reciprocal wherever that is sure to agree.
template <class Code>
void quantize_to_bytes(const Span& span) {
  constexpr int64_t kStep = Vec<Code>::kLanes;
  // Past 512 steps from the zero point both ways saturate. Within them, the roundings of the two
  // ways come to under 10 units.
  constexpr int32_t kMargin = 12;
  const auto scale = load_scalar<float>(span.inputs[1]);
  if (span.splats != 0b110 || !is_tame_scale(scale)) return kDividingLoop<Code>(span);

  const std::byte* values = span.inputs[0];
  const RowWriter out(span.out, span.is_streaming);
  const auto zero_point = load_scalar<int32_t>(span.inputs[2]);
  const FixedCodes fixed(zero_point, kMargin);
  const Vec<float> to_fixed = kFixedOne / scale;
  const int64_t whole = span.count & -kStep;
  for (Whole at{0}; at.index < whole; at = at.skip(kStep)) {
    prefetch_ahead<kStep * sizeof(float)>(values + (at.index * sizeof(float)), kBusyLoopLead);
    const auto value = [&](int part) LANEWISE_INLINE_LAMBDA {
      return load<float>(values, at.skip(part * Vec<float>::kLanes));
    };
    const auto estimate = [&](int part) LANEWISE_INLINE_LAMBDA {
      return mul_add(value(part), to_fixed, fixed.bias());
    };
    Vec<Code> codes;
    if (__builtin_expect(!fixed.round(estimate, codes), 0)) {
      codes = pack_codes<Code>([&](int part) LANEWISE_INLINE_LAMBDA {
        return quantized(value(part), scale, zero_point);
      });
    }
    out.write(at, codes);
  }
  run_part<Code, float>(kDividingLoop<Code>, span, whole, span.count - whole);
}

/// With one scale for the whole span, stores are all there is to wait for, so their lines are
/// fetched early.
template <class Code>
void dequantize(const Span& span) {
  constexpr int kParts = 4;
  constexpr int kLanes = Vec<float>::kLanes;
  constexpr int kStep = kParts * kLanes;
  constexpr Loop kGeneral = SpanLoop<Dequantize<Code>, kParts, float, Code, float, int32_t>::run;
  if (span.splats != 0b110 || span.is_streaming) return kGeneral(span);

  const std::byte* codes = span.inputs[0];
  std::byte* out = span.out;
  const Vec<float> scale = load_scalar<float>(span.inputs[1]);
  const Vec<int32_t> zero_point = load_scalar<int32_t>(span.inputs[2]);
  const int64_t whole = span.count & -int64_t{kStep};
  for (Whole at{0}; at.index < whole; at = at.skip(kStep)) {
    prefetch_ahead<kParts * kVectorBytes>(out + (at.index * sizeof(float)), kBusyLoopLead);
    for (int part = 0; part < kParts; ++part) {
      const Whole here = at.skip(part * kLanes);
      store(out, here, Dequantize<Code>::apply(load<Code, kLanes>(codes, here), scale, zero_point));
    }
  }
  run_part<float, Code>(kGeneral, span, whole, span.count - whole);
}

template <class Code>
constexpr void add_loops(QuantizeTable& table, DataType type) {
  table.quantize[slot_of(type)] = kDividingLoop<Code>;
  if constexpr (sizeof(Code) == 1) table.quantize[slot_of(type)] = quantize_to_bytes<Code>;
  table.dequantize[slot_of(type)] = dequantize<Code>;
}

}  // namespace

constexpr QuantizeTable quantize_loops = [] {
  QuantizeTable table{};
  add_loops<uint8_t>(table, DataType::U8);
  add_loops<int8_t>(table, DataType::S8);
  add_loops<uint16_t>(table, DataType::U16);
  add_loops<int16_t>(table, DataType::S16);
  return table;
}();

}  // namespace lanewise::ukernels::LANEWISE_TARGET
