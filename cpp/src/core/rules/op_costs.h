#pragma once

#include "core/rules/elementwise_ops.h"

namespace lanewise {

// What ops take, in additions.
constexpr int kDivisionCost = 3;
constexpr int kMathsCost = 12;

constexpr int cost_of(Op op) {
  if (!info_of(op).is_exact || op == Op::kFloorDivide || op == Op::kRemainder) return kMathsCost;
  return op == Op::kDivide || op == Op::kSqrt || op == Op::kReciprocal ? kDivisionCost : 1;
}

}  // namespace lanewise
