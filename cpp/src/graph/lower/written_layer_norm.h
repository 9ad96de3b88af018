#pragma once

#include <optional>

#include "graph/lower/lowering_context.h"

namespace lanewise::graph {

/// Nothing unless the vertex ends that pattern, over rows that are long and contiguous. The steps
/// that this replaces go unread.
std::optional<LazyTensor> lower_written_layer_norm(const LoweringContext& at);

}  // namespace lanewise::graph
