#pragma once

#include "model/ir/network.h"

namespace lanewise::model {

/// Puts each node after those that it reads, and otherwise keeps their order. Throws Error if they
/// form a cycle.
void sort_nodes(Body& body);

}  // namespace lanewise::model
