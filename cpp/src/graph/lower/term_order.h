#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "graph/lower/expr_pool.h"

namespace lanewise::graph {

/// Expressions in an order in which they can be computed, with their live ranges.
struct TermOrder {
  TermOrder(const ExprPool& exprs, std::vector<ExprId> in_order);

  /// Null for a leaf or a scalar.
  const size_t* position_of(ExprId expr) const {
    const auto found = positions.find(expr);
    return found != positions.end() ? &found->second : nullptr;
  }

  std::vector<ExprId> ids;
  std::vector<size_t> last_use;
  std::unordered_map<ExprId, size_t> positions;
  /// The live bytes, summed over all positions.
  size_t pressure = 0;
};

/// Depth first suits a sum of many parts. The order in which they were written suits a loop with
/// several variables, where depth first would finish one before it began the next.
TermOrder order_with_least_pressure(const ExprPool& exprs, const std::vector<ExprId>& roots);

}  // namespace lanewise::graph
