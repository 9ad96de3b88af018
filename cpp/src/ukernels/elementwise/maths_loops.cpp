#include "ukernels/elementwise/exp_loop.h"
#include "ukernels/elementwise/loop_table.h"
#include "ukernels/elementwise/maths.h"

namespace lanewise::ukernels::LANEWISE_TARGET {

constexpr LoopTable maths_loops = [] {
  constexpr auto kExp = static_cast<size_t>(Op::kExp);
  constexpr size_t kFloat = slot_of(DataType::F32);
  constexpr LoopTable kGeneral = LANEWISE_LOOP_TABLE(LANEWISE_MATHS_OPS);
  LoopTable table = kGeneral;
  table.loops[kExp][kFloat] = exp_floats<kGeneral.loops[kExp][kFloat]>;
  return table;
}();

}  // namespace lanewise::ukernels::LANEWISE_TARGET
