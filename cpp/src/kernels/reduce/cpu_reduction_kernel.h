#pragma once

#include <optional>
#include <string>

#include "core/internal.h"
#include "core/rules/reduction_rules.h"
#include "kernels/common/cpu_kernel.h"
#include "kernels/reduce/reduction_config.h"
#include "kernels/reduce/reduction_layout.h"

namespace lanewise {

/// Reduces ACL_SRC over some of its axes into ACL_DST, which may share no byte with it.
///
/// A window covers outputs. Threads may also share the parts of one long reduction, which gives the
/// same bits.
class LANEWISE_INTERNAL CpuReductionKernel final : public CpuKernel {
 public:
  CpuReductionKernel();

  /// Throws Error for what it refuses. It fills in an output that is not initialised as NumPy does:
  /// values keep the memory order of x, and indices are in C order.
  void configure(const ITensorInfo* x, ITensorInfo* output, const ReductionInfo& info);
  /// For a plan, which has checked the operator. The output has any type, and keeps the reduced
  /// axes. A companion has the rank of x, or else is null.
  void configure_stage(const ITensorInfo& x, const ITensorInfo& output,
                       const ITensorInfo* companion, const ReductionInfo& info, AxisSet axes,
                       ReductionStage stage);

  /// Whether this many threads would share parts.
  bool shares_parts(size_t threads) const;
  std::string describe() const override;
  const char* name() const override { return "CpuReductionKernel"; }

 private:
  void compute(const KernelCall& call) const override;

  ReductionConfig config_;
  AxisSet axes_ = 0;
  // Among the operands. 0 if there is no companion.
  size_t x_ = 0;
  size_t companion_ = 0;
  /// Of the whole window, unless that is empty.
  std::optional<ReductionLayout> layout_;
};

}  // namespace lanewise
