#pragma once

#include "model/ir/network.h"

namespace lanewise::model {

/// Puts each node after those that it reads, and otherwise keeps their order. Throws Error if they
/// form a cycle.
/// If each node has a group, it stays with one for as long as any of its nodes is ready, then takes
/// the lowest, and gives the groups in the new order.
std::vector<uint8_t> sort_nodes(Body& body, std::vector<uint8_t> groups = {});

}  // namespace lanewise::model
