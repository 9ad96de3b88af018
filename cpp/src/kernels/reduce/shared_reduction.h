#pragma once

#include "kernels/common/cpu_kernel.h"
#include "kernels/reduce/reduction_layout.h"

namespace lanewise {

/// Whether threads do better to share the parts of each output than to take some outputs each.
bool gains_by_sharing_parts(const ReductionLayout& layout, int64_t outputs, size_t threads);

/// The threads leave each part's totals in scratch memory, and then merge those in the order that a
/// single thread would. `cost` is that of reading the input once.
void reduce_sharing_parts(const ReductionConfig& config, const ReductionLayout& layout,
                          const ReductionLayout::Origins& origins, int64_t outputs,
                          const Cost& cost, const WindowSplitter& splitter);

}  // namespace lanewise
