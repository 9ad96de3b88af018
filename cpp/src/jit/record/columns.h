#pragma once

// How the columns of one step lie in registers. For record.cpp alone.

#include "core/rules/promotion.h"
#include "simd/simd.h"

namespace lanewise::jit {
namespace {

using namespace simd;

/// A mask whose lanes may have either size.
using Flags = LaneMask<4>;

template <size_t Bytes>
Flags flags_from(LaneMask<Bytes> mask) {
  return {mask.id, mask.is_inverted};
}

constexpr bool is_wide(DataType type) { return data_size_from_type(type) == 8; }
constexpr int part_count(bool wide) { return wide ? 2 : 1; }

/// The type of the lanes that hold a type. Narrow integers are extended to int32, and so are the
/// bits of a half or a bool, as unsigned numbers.
constexpr DataType lane_type_of(DataType type) {
  return data_size_from_type(type) < 4 ? DataType::S32 : type;
}

/// The integer with the same bits.
constexpr DataType bits_type_of(DataType type) {
  return integer_type(data_size_from_type(type), is_signed_integer(type));
}

/// One vector of 4-byte lanes, or two of 8-byte lanes. Each form of a value is recorded, and those
/// that nothing uses are dropped later.
struct Columns {
  template <class T>
  Vec<T> part(int index = 0) const {
    return Vec<T>::of(parts[index]);
  }

  DataType type = DataType::UNKNOWN;
  Value parts[2] = {kNoValue, kNoValue};
  // Where it is not zero, if a comparison made it: in lanes of `flag_bytes`, which is else 0.
  Flags flags[2] = {};
  int flag_bytes = 0;
};

/// Of a type whose lanes are those of the vector that `make(part)` gives.
template <class Make>
Columns columns_of(DataType type, Make make) {
  Columns columns{type};
  for (int part = 0; part < part_count(is_wide(type)); ++part)
    columns.parts[part] = make(part).id();
  return columns;
}

/// Calls `visit` with a zero of an integer type.
template <class Visit>
Columns with_integer(DataType type, Visit visit) {
  switch (type) {
    case DataType::U8:
      return visit(uint8_t{});
    case DataType::S8:
      return visit(int8_t{});
    case DataType::U16:
      return visit(uint16_t{});
    case DataType::S16:
      return visit(int16_t{});
    case DataType::U32:
      return visit(uint32_t{});
    case DataType::S32:
      return visit(int32_t{});
    case DataType::U64:
      return visit(uint64_t{});
    default:
      return visit(int64_t{});
  }
}

/// The lower or the upper half of 4-byte lanes, as 8-byte lanes.
template <class To, class From>
Vec<To> widen_part(Vec<From> v, int part) {
  return widen<To>(part == 0 ? v : swap_halves(v));
}

/// The low bits of each lane, as another type of the same size or less.
inline Columns reinterpreted(Columns x, DataType type) {
  const int spare_bits = 32 - (8 * static_cast<int>(data_size_from_type(type)));
  const Vec<int32_t> v = x.part<int32_t>();
  if (spare_bits > 0) {
    x.parts[0] = is_signed_integer(type) ? (v << spare_bits >> spare_bits).id()
                                         : (v & static_cast<int32_t>(~0U >> spare_bits)).id();
  }
  return {type, {x.parts[0], x.parts[1]}};
}

/// Where a value is not zero, in lanes of either size. Only an integer may be asked for lanes that
/// are wider than its own.
inline Flags truth_of(const Columns& x, bool wide, int part) {
  if (x.flag_bytes == (wide ? 8 : 4)) return x.flags[part];
  if (x.type == DataType::F64) return flags_from(x.part<double>(part) != Vec<double>(0));
  if (x.type == DataType::F32) return x.part<float>() != Vec<float>(0);
  if (x.flag_bytes == 8 && trace->target().has_masks())
    return {emit<bool>(Opcode::kJoin, x.flags[0].id, x.flags[1].id), x.flags[0].is_inverted};
  if (is_wide(x.type)) return flags_from(x.part<int64_t>(part) != Vec<int64_t>(0));
  const Vec<int32_t> v = is_half(x.type) ? x.part<int32_t>() & 0x7FFF : x.part<int32_t>();
  return wide ? flags_from(widen_part<int64_t>(v, part) != Vec<int64_t>(0)) : v != Vec<int32_t>(0);
}

/// `bits` where the flag is set, else 0.
inline Value keep_bits(Flags flags, bool wide, uint64_t bits) {
  if (wide) return keep_if({flags.id, flags.is_inverted}, Vec<uint64_t>(bits)).id();
  return keep_if(flags, Vec<uint32_t>(bits)).id();
}

/// Bools from `flag(part)`, which has lanes of either size.
template <class Flag>
Columns bools_of(bool wide, Flag flag) {
  Columns bools{DataType::BOOL};
  bools.flag_bytes = wide ? 8 : 4;
  for (int part = 0; part < part_count(wide); ++part) {
    bools.flags[part] = flag(part);
    bools.parts[part] = keep_bits(bools.flags[part], wide, 1);
  }
  if (wide) {
    bools.parts[0] =
        trace->target().has_masks()
            ? keep_bits(truth_of(bools, false, 0), false, 1)
            : pack_wrapped<int32_t>(bools.part<int64_t>(0), bools.part<int64_t>(1)).id();
  }
  return bools;
}

}  // namespace
}  // namespace lanewise::jit
