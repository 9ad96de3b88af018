#pragma once

#include "graph/ir/schedule.h"

namespace lanewise::graph {

/// Drops each copy of a whole temporary that is not used again, into a buffer of the same layout
/// that has not been used yet. The steps before it use that buffer instead, so an update of a value
/// that is no longer needed happens in place.
void elide_copies(Schedule& schedule);

}  // namespace lanewise::graph
