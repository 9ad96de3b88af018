#pragma once

#include "ukernels/loop.h"

namespace lanewise::ukernels {

struct RowSumTable {
  /// Adds the float32 elements of the one input to the float64 at `out`. Four vectors at a time are
  /// added pairwise, and all else in float64. Generated loops keep the same order.
  Loop add;
};

LANEWISE_DECLARE_TABLE(RowSumTable, row_sums)

}  // namespace lanewise::ukernels
