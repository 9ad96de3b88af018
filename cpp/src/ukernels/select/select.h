#pragma once

#include "ukernels/block.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

struct SelectTable {
  /// The order of a block's operands. The condition is bytes. Any input may be a splat.
  enum Operand { kOut, kCondition, kX, kY };

  /// For elements of 1, 2, 4 and 8 bytes.
  void (*by_log2_size[4])(const Block&);
  /// For bools: writes 1 for any byte but zero.
  void (*truths)(const Block&);
};

LANEWISE_DECLARE_TABLE(SelectTable, selects)

}  // namespace lanewise::ukernels
