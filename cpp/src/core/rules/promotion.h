#pragma once

// NumPy 2's type rules, for the numeric types: BOOL to F64. bfloat16 promotes as float16 does.

#include <cstddef>

#include "lanewise/data_type.h"

namespace lanewise {

/// Tables indexed by DataType have this many entries, of which the first, UNKNOWN, is unused.
inline constexpr size_t kNumericTypeSlots = static_cast<size_t>(DataType::F64) + 1;

constexpr size_t slot_of(DataType type) { return static_cast<size_t>(type); }

constexpr bool is_numeric(DataType type) { return type >= DataType::BOOL && type <= DataType::F64; }
constexpr bool is_integer(DataType type) { return type >= DataType::U8 && type <= DataType::S64; }
constexpr bool is_half(DataType type) {
  return type == DataType::F16 || type == DataType::BFLOAT16;
}

constexpr bool is_signed_integer(DataType type) {
  return type == DataType::S8 || type == DataType::S16 || type == DataType::S32 ||
         type == DataType::S64;
}

constexpr DataType integer_type(size_t size, bool is_signed) {
  if (size == 1) return is_signed ? DataType::S8 : DataType::U8;
  if (size == 2) return is_signed ? DataType::S16 : DataType::U16;
  if (size == 4) return is_signed ? DataType::S32 : DataType::U32;
  return is_signed ? DataType::S64 : DataType::U64;
}

/// The type that arithmetic on `type` is done in: float32 for the half types.
constexpr DataType compute_type_for(DataType type) { return is_half(type) ? DataType::F32 : type; }

/// What `numpy.exp` gives: a float type itself, else the narrowest that holds the integers.
constexpr DataType float_type_for(DataType type) {
  if (is_data_type_float(type)) return type;
  const size_t size = data_size_from_type(type);
  if (size == 1) return DataType::F16;
  return size == 2 ? DataType::F32 : DataType::F64;
}

/// `numpy.promote_types`.
constexpr DataType promote_types(DataType a, DataType b) {
  // In the order of DataType: bool, then integers by size, then floats by size.
  const DataType low = a < b ? a : b;
  const DataType high = a < b ? b : a;
  if (low == high || low == DataType::BOOL) return high;
  if (is_data_type_float(high)) {
    if (is_half(low) && is_half(high)) return DataType::F32;
    return float_type_for(low) > high ? float_type_for(low) : high;
  }
  if (is_signed_integer(high) || !is_signed_integer(low)) {
    const bool holds_low =
        is_signed_integer(low) || data_size_from_type(low) < data_size_from_type(high);
    if (holds_low) return high;
  }
  const size_t size = data_size_from_type(high);
  return size == 8 ? DataType::F64 : integer_type(2 * size, true);
}

}  // namespace lanewise
