#pragma once

#include <cstdint>
#include <vector>

#include "model/ir/network.h"

namespace lanewise::model {

/// Reorders a body so that nodes of one group lie together, and replaces each stretch of any group
/// but 0 with a call of a function. Equal stretches share one function, and so its plans.
/// `groups` has a number for each node.
void outline(Network& network, Body& body, const std::vector<uint8_t>& groups);

}  // namespace lanewise::model
