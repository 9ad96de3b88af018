#include "graph/lower/short_rows.h"

#include <algorithm>
#include <cstdlib>

#include "graph/ir/layouts.h"

namespace lanewise::graph {
namespace {

constexpr int64_t kLongAxis = 2 * kShortAxis;
// A smaller value is done before the steps that pack its operands would be.
constexpr int64_t kFewestToReorder = 8192;
constexpr int64_t kReadsWorthPacking = 2;

}  // namespace

bool runs_along(const Access& load, size_t axis) {
  return load.strides[axis] == 0 || load.strides[axis] == load.element_size();
}

std::optional<size_t> longer_inner_axis(const TensorShape& shape, const Strides& order,
                                        const std::vector<Access>& loads, bool may_pack) {
  const int64_t count = count_of(shape);
  if (count < kFewestToReorder) return std::nullopt;
  bool is_innermost = true;
  for (const size_t axis : axes_inside_out(shape, order)) {
    if (shape[axis] == 1) continue;
    if (is_innermost && shape[axis] >= kShortAxis) return std::nullopt;
    is_innermost = false;
    const auto suits = [&](const Access& load) {
      const int64_t reads = count / (load.bytes_for(shape) / load.element_size());
      return runs_along(load, axis) || (may_pack && reads >= kReadsWorthPacking);
    };
    if (shape[axis] >= kLongAxis && std::all_of(loads.begin(), loads.end(), suits)) return axis;
  }
  return std::nullopt;
}

Strides with_innermost(Strides order, size_t axis) {
  for (int64_t& stride : order) stride = 2 * std::abs(stride);
  order[axis] = 1;
  return order;
}

}  // namespace lanewise::graph
