#pragma once

#include "model/ir/network.h"

namespace lanewise::model {

/// Common subexpressions: of small constants that are equal, and of equal nodes, the first serves.
void merge_equal_nodes(Network& network);

/// Drops the nodes and the constants that no output depends on.
void remove_dead_nodes(Network& network);

}  // namespace lanewise::model
