#pragma once

#include <optional>

#include "core/tensor/loop_plan.h"
#include "kernels/common/cpu_kernel.h"
#include "ukernels/normalize/normalize.h"

namespace lanewise {

/// A layer norm as users write it out: it divides where they divide, so only its sums can differ
/// from NumPy's. All its operands are of one type, float32 or float64, and contiguous along the
/// last axis, which has at least ukernels::kOverlappedRow elements.
class CpuStandardizeKernel final : public CpuKernel {
 public:
  /// `weight` and `bias` may be null. Without an `epsilon`, that is one more input, of one element.
  void configure(const ITensorInfo& x, const ITensorInfo* weight, const ITensorInfo* bias,
                 std::optional<double> epsilon, const ITensorInfo& output);

  bool is_parallelisable() const override { return false; }
  const char* name() const override { return "CpuStandardizeKernel"; }

 private:
  void compute(const KernelCall& call) const override;

  std::optional<LoopPlan> rows_;
  std::optional<double> epsilon_;
  bool has_weight_ = false;
  bool has_bias_ = false;
  ukernels::GroupPass::Sweep sweep_ = nullptr;
};

}  // namespace lanewise
