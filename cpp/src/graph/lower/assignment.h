#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "graph/lower/expr_pool.h"

namespace lanewise::graph {

/// An expression, and where its elements go.
struct Assignment {
  TensorShape shape;
  ExprId expr;
  Access place;
  /// What stands for the step in `explain` if the expression computes nothing.
  uint32_t origin = 0;
};

/// Assignments over one shape.
using Assignments = std::vector<Assignment>;

/// Gives dense memory with its axes in the order of some strides.
using NewTemporary = std::function<Access(const TensorShape&, DataType, const Strides&)>;

inline std::vector<ExprId> exprs_of(const Assignments& assignments) {
  std::vector<ExprId> exprs;
  exprs.reserve(assignments.size());
  for (const Assignment& each : assignments) exprs.push_back(each.expr);
  return exprs;
}

}  // namespace lanewise::graph
