#pragma once

#include "graph/ir/schedule.h"

namespace lanewise::graph {

/// Where one program alone reads all of a call's result, position by position, has the call's
/// kernel run that program on each block as it is finished. The result is then never stored.
void fuse_epilogues(Schedule& schedule);

}  // namespace lanewise::graph
