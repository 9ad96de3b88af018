#pragma once

#include <cstddef>

#include "core/internal.h"
#include "core/rules/reduction_rules.h"
#include "kernels/reduce/reduction_config.h"
#include "kernels/reduce/shared_reduction.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Reduces ACL_SRC over some of its axes into ACL_DST, which may share no byte with it.
///
/// A window covers outputs, so splitting it cannot share one long reduction between threads.
/// The steps of `shared_between` can, and give the same bits.
class LANEWISE_INTERNAL CpuReductionKernel final : public ICPPKernel {
 public:
  /// Fills in an output that is not initialised, or throws Error where `validate` fails.
  void configure(const ITensorInfo* x, ITensorInfo* output, const ReductionInfo& info);
  static Status validate(const ITensorInfo* x, const ITensorInfo* output,
                         const ReductionInfo& info);

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  /// Kernels that do this one's work between them, for tensors with the configured strides. There
  /// are none if this many threads do as well by splitting the window.
  SharedReduction shared_between(int threads) const;

  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;
  const char* name() const override;

 private:
  TensorInfo x_, output_;
  AxisSet axes_ = 0;
  ReductionConfig config_;
  Isa isa_ = Isa::SCALAR;
};

/// Reduces on the calling thread, for a brief call that would take less time than the kernel's
/// checks. The arguments must be valid, and the output must be new memory.
LANEWISE_INTERNAL void reduce_unchecked(const ReductionInfo& info, AxisSet axes, const ITensor& x,
                                        const ITensor& output);

}  // namespace lanewise
