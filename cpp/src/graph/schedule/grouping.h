#pragma once

#include <vector>

#include "graph/schedule/tiling.h"

namespace lanewise::graph {

/// A schedule's steps as passes over memory, in an order in which they can run.
///
/// Steps share a pass if one reads what the other writes, or both read one large buffer, and they
/// have a tiling. What they hand on then stays in the caches. They do not if that would cut long
/// rows into strips, or keep much more memory live than the schedule's own order does.
std::vector<Tiling> group_into_passes(const Schedule& schedule);

}  // namespace lanewise::graph
