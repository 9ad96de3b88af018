#pragma once

// Sets of types, for the tables of the encoders.

#include <cstdint>

#include "core/rules/promotion.h"

namespace lanewise::jit {

using TypeSet = uint16_t;

constexpr TypeSet set_of(DataType type) { return 1U << slot_of(type); }

constexpr TypeSet kS8 = set_of(DataType::S8), kU8 = set_of(DataType::U8);
constexpr TypeSet kS16 = set_of(DataType::S16), kU16 = set_of(DataType::U16);
constexpr TypeSet kS32 = set_of(DataType::S32), kU32 = set_of(DataType::U32);
constexpr TypeSet kS64 = set_of(DataType::S64), kU64 = set_of(DataType::U64);
constexpr TypeSet kF16 = set_of(DataType::F16), kF32 = set_of(DataType::F32);
constexpr TypeSet kF64 = set_of(DataType::F64), kMask = set_of(DataType::BOOL);
constexpr TypeSet kI32 = kS32 | kU32, kI64 = kS64 | kU64;

}  // namespace lanewise::jit
