#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "graph/terms.h"

namespace lanewise::graph {

/// A term, and where its elements go.
struct Assignment {
  TensorShape shape;
  TermId term;
  Access place;
  /// What stands for the step in `explain` if the term computes nothing.
  uint32_t origin = 0;
};

/// Assignments over one shape.
using Assignments = std::vector<Assignment>;

/// Gives dense memory with its axes in the order of some strides.
using NewTemporary = std::function<Access(const TensorShape&, DataType, const Strides&)>;

inline std::vector<TermId> terms_of(const Assignments& assignments) {
  std::vector<TermId> terms;
  terms.reserve(assignments.size());
  for (const Assignment& each : assignments) terms.push_back(each.term);
  return terms;
}

}  // namespace lanewise::graph
