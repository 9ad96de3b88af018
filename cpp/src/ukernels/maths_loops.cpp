#include "ukernels/ops/loop_table.h"
#include "ukernels/ops/maths.h"

namespace lanewise::ukernels::LANEWISE_TARGET {

constexpr LoopTable maths_loops = LANEWISE_LOOP_TABLE(LANEWISE_MATHS_OPS);

}  // namespace lanewise::ukernels::LANEWISE_TARGET
