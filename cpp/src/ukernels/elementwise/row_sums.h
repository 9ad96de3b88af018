#pragma once

#include "ukernels/loop.h"

namespace lanewise::ukernels {

/// Each adds the elements of its one input to the float64 at `out`. A step is one vector of
/// float32, or two of float64. Four steps at a time are added pairwise, and their sums in float64.
/// Generated loops keep the same order.
struct RowSumTable {
  Loop add_floats;
  Loop add_doubles;
};

LANEWISE_DECLARE_TABLE(RowSumTable, row_sums)

}  // namespace lanewise::ukernels
