#include "ukernels/ops/span_loop.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class Code>
struct Quantize {
  template <class Floats, class Integers>
  static LANEWISE_INLINE Vec<Code> step(int /*part*/, const Floats& values, const Floats& scales,
                                        const Integers& zero_points) {
    const auto codes = [&](int part) LANEWISE_INLINE_LAMBDA {
      // Beyond every code, yet well within int32; the packs saturate the rest of the way.
      const Vec<float> far = 0x1p17F;
      const Vec<float> steps = values[part] / scales[part];
      return round_to_int(keep_if(~is_nan(steps), fast_min(far, fast_max(-far, steps)))) +
             zero_points[part];
    };
    if constexpr (sizeof(Code) == 2) {
      return pack_saturated<Code>(codes(0), codes(1));
    } else {
      return pack_bytes_saturated<Code>(codes(0), codes(1), codes(2), codes(3));
    }
  }
};

template <class Code>
struct Dequantize {
  template <class Codes, class Floats, class Integers>
  static LANEWISE_INLINE Vec<float> step(int part, const Codes& codes, const Floats& scales,
                                         const Integers& zero_points) {
    constexpr int kBytes = Vec<float>::kLanes * sizeof(Code);
    const auto narrow = load_low<Code, kBytes>(codes.data() + (part * kBytes));
    return convert<float>(widen<int32_t>(narrow) - zero_points[part]) * scales[part];
  }
};

template <class Code>
constexpr void add_loops(QuantizeTable& table, DataType type) {
  table.quantize[slot_of(type)] = SpanLoop<Quantize<Code>, 1, Code, float, float, int32_t>::run;
  table.dequantize[slot_of(type)] = SpanLoop<Dequantize<Code>, 4, float, Code, float, int32_t>::run;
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
