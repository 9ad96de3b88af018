#pragma once

#include <vector>

#include "graph/schedule.h"
#include "graph/terms.h"

namespace lanewise::graph {

struct Assignment {
  TensorShape shape;
  TermId term;
  Access place;
};

/// Steps for assignments that may run in any order. Those that share a term, or fill the same
/// cache lines, become the outputs of one program.
std::vector<Step> steps_for(const Terms& terms, const std::vector<Assignment>& assignments);

}  // namespace lanewise::graph
