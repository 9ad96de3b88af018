#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// to[i] = table[codes[i]], for `count` bytes and a table of 256 entries. `to` may be `codes` if
/// the entries are bytes too.
using Lookup = void (*)(const std::byte* table, const std::byte* codes, std::byte* to,
                        int64_t count);

struct LookupTable {
  /// For entries of 1, 2, 4 and 8 bytes.
  Lookup by_log_size[4];
};

LANEWISE_DECLARE_TABLE(LookupTable, lookups)

}  // namespace lanewise::ukernels
