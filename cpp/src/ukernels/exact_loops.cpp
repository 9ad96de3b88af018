#include "ukernels/ops/arithmetic.h"
#include "ukernels/ops/bitwise.h"
#include "ukernels/ops/division.h"
#include "ukernels/ops/division_loop.h"
#include "ukernels/ops/loop_table.h"
#include "ukernels/ops/predicates.h"
#include "ukernels/ops/saturating.h"

namespace lanewise::ukernels::LANEWISE_TARGET {

constexpr LoopTable exact_loops = with_division_loops(LANEWISE_LOOP_TABLE(LANEWISE_EXACT_OPS));

}  // namespace lanewise::ukernels::LANEWISE_TARGET
