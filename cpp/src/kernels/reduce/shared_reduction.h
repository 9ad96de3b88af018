#pragma once

#include <memory>
#include <vector>

#include "kernels/reduce/reduction_config.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// A reduction whose parts go to different threads. They leave their totals in scratch memory, and
/// a later step merges those in the order that a single thread would.
struct SharedReduction {
  /// To be scheduled one after another, on one pack: ACL_SRC, ACL_DST, and the scratch in ACL_INT.
  std::vector<std::unique_ptr<ICPPKernel>> steps;
  /// It must be aligned, as a Tensor's own memory is.
  TensorInfo scratch;
};

/// No steps if giving each thread some of the outputs does as well.
SharedReduction share_reduction(const ReductionConfig& config, const ITensorInfo& x, AxisSet axes,
                                const ITensorInfo& output, int threads);

}  // namespace lanewise
