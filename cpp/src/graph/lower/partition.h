#pragma once

#include <vector>

#include "graph/lower/assignment.h"

namespace lanewise::graph {

/// Cuts assignments that are too large for one program into several, which must run in order. Each
/// expression but a scalar is computed once, and handed to later programs in a temporary. No
/// assignment may be of a leaf or a scalar.
std::vector<Assignments> partition(ExprPool& exprs, const Assignments& assignments,
                                   const NewTemporary& new_temporary);

}  // namespace lanewise::graph
