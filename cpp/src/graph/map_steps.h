#pragma once

#include <cstddef>
#include <vector>

#include "graph/schedule.h"
#include "graph/terms.h"

namespace lanewise::graph {

struct Assignment {
  TensorShape shape;
  TermId term;
  Access place;
  /// What stands for the step in `explain` if the term computes nothing.
  uint32_t origin = 0;
};

/// Steps for assignments that may run in any order. Those that share a term, or fill the same
/// cache lines, become the outputs of one program.
std::vector<Step> steps_for(const Terms& terms, const std::vector<Assignment>& assignments);

/// Whether the term is better summed as it is computed, into a place of float64, than stored first.
bool suits_summing_step(const Terms& terms, const Assignment& sums);
Step summing_step_for(const Terms& terms, const Assignment& sums, AxisSet axes);

/// `buffer_bytes` has a size for each access, and `overwritten` is that of a MapWork.
std::vector<ProgramLoop::Operand> loop_operands(const std::vector<Access>& accesses,
                                                const std::vector<size_t>& buffer_bytes,
                                                const std::vector<uint32_t>& overwritten = {});

}  // namespace lanewise::graph
