#pragma once

#include "core/rules/reduction_rules.h"
#include "graph/lower/lowering_context.h"

namespace lanewise {

/// Reduces a lazy value without keeping it whole: tile by tile where its groups fit one, and else
/// by chunks, whose results are reduced in turn.
graph::LazyTensor lower_reduction(const graph::LoweringContext& at, const ReductionInfo& info);

}  // namespace lanewise
