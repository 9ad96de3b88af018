#pragma once

#include <cstddef>
#include <cstdint>

#include "core/rules/promotion.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Converts `count` dense elements. `to` may be `from` if their elements have one size.
using Cast = void (*)(const std::byte* from, std::byte* to, int64_t count);

/// Indexed by [slot_of(from)][slot_of(to)]. A float becomes an integer by truncating and
/// saturating, NaN as 0, and anything becomes a float by rounding once. The two tables differ
/// between integers alone.
struct CastTable {
  Cast wrapping[kNumericTypeSlots][kNumericTypeSlots];
  Cast saturating[kNumericTypeSlots][kNumericTypeSlots];
};

LANEWISE_DECLARE_TABLE(CastTable, casts)

}  // namespace lanewise::ukernels
