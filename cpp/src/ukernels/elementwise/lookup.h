#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// to[i] = table[codes[i]], for `count` bytes and a table of 256 entries. `to` may be `codes` if
/// the entries are bytes too.
using Lookup = void (*)(const std::byte* table, const std::byte* codes, std::byte* to,
                        int64_t count);

/// Stands for a table of bytes whose entry for a code, read as signed or not, is
/// `clamp((slope * code + intercept) >> kShift, low, high) ^ flip`. Nothing overflows.
struct Line {
  static constexpr int kShift = 20;

  int32_t slope;
  int32_t intercept;
  uint8_t low;
  uint8_t high;
  uint8_t flip;
};

struct LookupTable {
  /// For entries of 1, 2, 4 and 8 bytes.
  Lookup by_log_size[4];
  /// These take a Line for a table, with unsigned and with signed codes. Null on the scalar ISA.
  Lookup along_line[2];
};

LANEWISE_DECLARE_TABLE(LookupTable, lookups)

}  // namespace lanewise::ukernels
