#include "ukernels/elementwise/arithmetic.h"
#include "ukernels/elementwise/bitwise.h"
#include "ukernels/elementwise/division.h"
#include "ukernels/elementwise/division_loop.h"
#include "ukernels/elementwise/loop_table.h"
#include "ukernels/elementwise/predicates.h"
#include "ukernels/elementwise/saturating.h"

namespace lanewise::ukernels::LANEWISE_TARGET {

constexpr LoopTable exact_loops = with_division_loops(LANEWISE_LOOP_TABLE(LANEWISE_EXACT_OPS));

}  // namespace lanewise::ukernels::LANEWISE_TARGET
