#include "graph/lower/term_order.h"

#include <algorithm>
#include <utility>

namespace lanewise::graph {

TermOrder::TermOrder(const ExprPool& exprs, std::vector<ExprId> in_order)
    : ids(std::move(in_order)), last_use(ids.size()) {
  positions.reserve(ids.size());
  for (size_t position = 0; position < ids.size(); ++position) {
    positions.emplace(ids[position], position);
    last_use[position] = position;
    for (const ExprId input : exprs.inputs_of(ids[position])) {
      if (const size_t* source = position_of(input)) last_use[*source] = position;
    }
  }
  for (size_t position = 0; position < ids.size(); ++position)
    pressure += (last_use[position] - position) * data_size_from_type(exprs.type_of(ids[position]));
}

TermOrder order_with_least_pressure(const ExprPool& exprs, const std::vector<ExprId>& roots) {
  std::vector<ExprId> parts = exprs.parts_of(roots);
  const auto is_repeated = [&exprs](ExprId expr) {
    return exprs.is_leaf(expr) || exprs.is_scalar(expr);
  };
  parts.erase(std::remove_if(parts.begin(), parts.end(), is_repeated), parts.end());
  TermOrder depth_first(exprs, parts);
  std::sort(parts.begin(), parts.end());
  TermOrder as_written(exprs, std::move(parts));
  return std::move(as_written.pressure < depth_first.pressure ? as_written : depth_first);
}

}  // namespace lanewise::graph
