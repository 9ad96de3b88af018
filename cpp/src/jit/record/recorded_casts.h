#pragma once

// Casts between registers, by the rules of ukernels/cast/casts.h. For record.cpp alone.

#include "jit/record/columns.h"
#include "simd/convert/conversions.h"

namespace lanewise::jit {
namespace {

inline Columns from_half(const Columns& x) {
  if (x.type == DataType::BFLOAT16) return {DataType::F32, {(x.part<uint32_t>() << 16).id()}};
  const Value halves = emit<uint16_t>(Opcode::kNarrow, x.parts[0]);
  return {DataType::F32, {trace->add(Instruction(Opcode::kWiden, DataType::F16, halves))}};
}

inline Columns to_half(Vec<float> v, DataType type) {
  if (type == DataType::F16) {
    const Value halves = trace->add(Instruction(Opcode::kNarrow, DataType::F16, v.id()));
    return {type, {emit<uint16_t>(Opcode::kWiden, halves)}};
  }
  constexpr uint32_t kQuietNan = 0x7FC0;
  const Vec<uint32_t> bits = as<uint32_t>(v);
  const Vec<uint32_t> ties_to_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  return {type, {select(is_nan(v), Vec<uint32_t>(kQuietNan), ties_to_even).id()}};
}

/// With `for_narrowing`, an inexact result rounds correctly to a narrower float later.
inline Vec<double> doubles_of(const Columns& x, int part, bool for_narrowing) {
  const auto from_long = [for_narrowing](auto v) {
    return for_narrowing ? integer_to_odd_double(v) : integer_to_double(v);
  };
  switch (x.type) {
    case DataType::F64:
      return x.part<double>(part);
    case DataType::F32:
      return widen_part<double>(x.part<float>(), part);
    case DataType::S64:
      return from_long(x.part<int64_t>(part));
    case DataType::U64:
      return from_long(x.part<uint64_t>(part));
    case DataType::U32:
      return small_integer_to_double(widen_part<int64_t>(x.part<uint32_t>(), part));
    default:
      return small_integer_to_double(widen_part<int64_t>(x.part<int32_t>(), part));
  }
}

inline Vec<float> floats_of(const Columns& x, bool for_narrowing) {
  if (x.type == DataType::F32) return x.part<float>();
  if (data_size_from_type(x.type) < 4 || (x.type == DataType::S32 && !for_narrowing))
    return convert<float>(x.part<int32_t>());
  const auto doubles = [&](int part) {
    const Vec<double> v = doubles_of(x, part, true);
    return for_narrowing ? round_to_odd<40>(v) : v;
  };
  const Vec<double> low = doubles(0);
  return pack_floats(low, doubles(1));
}

/// Of a type that takes the low bits of each 8-byte lane that `make(part)` gives.
template <class Make>
Columns from_wide_lanes(DataType type, Make make) {
  const auto low = make(0);
  const auto high = make(1);
  if (is_wide(type)) return {type, {low.id(), high.id()}};
  return {type, {pack_wrapped<int32_t>(low, high).id()}};
}

inline Columns truncated(const Columns& x, DataType type) {
  return with_integer(type, [&](auto zero) -> Columns {
    using To = decltype(zero);
    if constexpr (sizeof(To) < 8) {
      if (x.type == DataType::F32) return {type, {truncate_saturated<To>(x.part<float>()).id()}};
    }
    return from_wide_lanes(
        type, [&](int part) { return truncate_saturated<To>(doubles_of(x, part, false)); });
  });
}

/// `Lane` is the type of x's lanes.
template <class Lane>
Columns between_integers(const Columns& x, DataType type, bool saturates) {
  const Columns result = with_integer(type, [&](auto zero) -> Columns {
    using To = decltype(zero);
    const auto limited = [saturates](auto v) { return saturates ? saturate<To>(v) : v; };
    if constexpr (sizeof(Lane) == 8) {
      return from_wide_lanes(type, [&](int part) { return limited(x.part<Lane>(part)); });
    } else if constexpr (sizeof(To) == 8) {
      return columns_of(
          type, [&](int part) { return limited(widen_part<int64_t>(x.part<Lane>(), part)); });
    } else {
      return {type, {limited(x.part<Lane>()).id()}};
    }
  });
  const bool fits = saturates || promote_types(x.type, type) == type;
  return fits ? result : reinterpreted(result, type);
}

constexpr uint64_t bits_of_one(DataType type) {
  return type == DataType::F64        ? 0x3FF0000000000000
         : type == DataType::F32      ? 0x3F800000
         : type == DataType::BFLOAT16 ? 0x3F80
         : type == DataType::F16      ? 0x3C00
                                      : 1;
}

inline Columns from_bools(const Columns& x, DataType type) {
  const bool wide = is_wide(type);
  if (x.flag_bytes == 8 && is_integer(type) && !wide) return {type, {x.parts[0]}};
  Columns result{type};
  result.flag_bytes = wide ? 8 : 4;
  for (int part = 0; part < part_count(wide); ++part) {
    result.flags[part] = truth_of(x, wide, part);
    result.parts[part] = keep_bits(result.flags[part], wide, bits_of_one(type));
  }
  return result;
}

inline Columns record_cast(Columns x, DataType type, bool saturates) {
  if (x.type == DataType::BOOL) return from_bools(x, type);
  if (x.type == type) return x;
  if (type == DataType::BOOL)
    return bools_of(is_wide(x.type), [&](int part) { return truth_of(x, is_wide(x.type), part); });
  if (is_half(x.type)) x = from_half(x);
  if (is_half(type)) return to_half(floats_of(x, true), type);
  if (type == DataType::F32) return {type, {floats_of(x, false).id()}};
  if (type == DataType::F64)
    return columns_of(type, [&](int part) { return doubles_of(x, part, false); });
  switch (lane_type_of(x.type)) {
    case DataType::S32:
      return between_integers<int32_t>(x, type, saturates);
    case DataType::U32:
      return between_integers<uint32_t>(x, type, saturates);
    case DataType::S64:
      return between_integers<int64_t>(x, type, saturates);
    case DataType::U64:
      return between_integers<uint64_t>(x, type, saturates);
    default:
      return truncated(x, type);
  }
}

}  // namespace
}  // namespace lanewise::jit
