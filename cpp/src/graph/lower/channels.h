#pragma once

#include <cstdint>
#include <vector>

#include "graph/ir/schedule.h"
#include "graph/lower/assignment.h"

namespace lanewise::graph {

inline constexpr int64_t kMostChannels = 4;

/// An assignment for each channel, if this one makes planes from an 8-bit image and numbers that
/// differ by channel alone. Those become scalars, so that each plane is a function of one byte.
/// Any other comes back as it is.
std::vector<Assignment> by_channel(ExprPool& exprs, const std::vector<Buffer>& buffers,
                                   const Assignment& whole);

}  // namespace lanewise::graph
