#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Lists in order the positions in a dense row whose elements are above a threshold or NaN, and
/// gives their number.
using FindAbove = int64_t (*)(const std::byte* row, int64_t count, const void* threshold,
                              int32_t* positions);

struct TopKTable {
  FindAbove f32;
  FindAbove f64;
  FindAbove s32;
  FindAbove s64;
  FindAbove u64;
};

LANEWISE_DECLARE_TABLE(TopKTable, top_ks)

}  // namespace lanewise::ukernels
