#pragma once

#include <cstddef>
#include <vector>

#include "graph/ir/schedule.h"
#include "graph/lower/assignment.h"

namespace lanewise::graph {

/// Steps, to be run in order, for assignments that may run in any. Those that share an expression,
/// or fill the same cache lines, become the outputs of one program, or of several if they are too
/// large.
std::vector<Step> steps_for(ExprPool& exprs, const std::vector<Assignment>& assignments,
                            const NewTemporary& new_temporary);

/// Whether the expression is better summed as it is computed, into a place of float64, than stored
/// first.
bool can_sum_as_computed(const ExprPool& exprs, const Assignment& sums);
Step summing_step_for(const ExprPool& exprs, const Assignment& sums, AxisSet axes);

/// `buffer_bytes` has a size for each access, and `overwritten` is that of a MapWork.
std::vector<CpuProgramKernel::Layout> layouts_of(const std::vector<Access>& accesses,
                                                 const std::vector<size_t>& buffer_bytes,
                                                 const std::vector<uint32_t>& overwritten = {});

}  // namespace lanewise::graph
