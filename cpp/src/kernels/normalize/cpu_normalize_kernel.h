#pragma once

#include <cstddef>
#include <optional>

#include "core/internal.h"
#include "core/rules/normalization_rules.h"
#include "kernels/common/cpu_kernel.h"
#include "kernels/normalize/group_loop.h"
#include "kernels/normalize/normalize_plan.h"
#include "lanewise/status.h"

namespace lanewise {

/// softmax, log_softmax, layer_norm and rms_norm.
///
/// The slots are ACL_SRC_0 (x), ACL_SRC_1 (weight), ACL_SRC_2 (bias) and ACL_DST, with the strides
/// that were configured. The output may be x exactly. The window takes a whole group at each step.
///
/// A few long groups would leave threads idle, so threads share them by segments, in several
/// phases. The window of those cannot be split.
class LANEWISE_INTERNAL CpuNormalizeKernel final : public CpuKernel {
 public:
  CpuNormalizeKernel();

  /// `weight` and `bias` may be null. Fills in an output that is not initialised, or throws Error.
  void configure(const ITensorInfo* x, const ITensorInfo* weight, const ITensorInfo* bias,
                 ITensorInfo* output, const NormalizationInfo& info);
  int64_t segment_count() const { return plan_ ? plan_->segment_count : 1; }
  bool is_parallelisable() const override { return segment_count() == 1; }
  const char* name() const override { return "CpuNormalizeKernel"; }

 private:
  bool is_norm() const { return takes_weight(info_.op); }
  int phase_count() const;
  bool is_checking(int phase) const { return is_norm() && phase == phase_count() - 2; }
  void compute(const KernelCall& call) const override;
  void run_groups(GroupLoop& loop) const;
  void run_pass(GroupLoop& loop, int pass, int64_t first_piece, int64_t end_piece,
                bool is_rescaled = false) const;
  bool rescale_if_out_of_range(GroupLoop& loop) const;
  void run_segments(GroupLoop& loop, int phase, const Window::Dimension& segments,
                    std::byte* scratch) const;
  const ukernels::GroupPass& pass_at(const GroupLoop& loop, int pass) const;

  NormalizationInfo info_;
  /// Empty if the tensors are.
  std::optional<NormalizePlan> plan_;

  const ukernels::NormalizeTable::Passes* passes_ = nullptr;
};

}  // namespace lanewise
