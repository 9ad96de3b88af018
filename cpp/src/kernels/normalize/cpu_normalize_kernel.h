#pragma once

#include <cstddef>
#include <optional>

#include "core/internal.h"
#include "core/rules/normalization_rules.h"
#include "kernels/normalize/normalize_plan.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/status.h"

namespace lanewise {

class GroupLoop;

/// softmax, log_softmax, layer_norm and rms_norm.
///
/// The slots are ACL_SRC_0 (x), ACL_SRC_1 (weight), ACL_SRC_2 (bias) and ACL_DST, with the strides
/// that were configured. The output may be x exactly. The window takes a whole group at each step.
///
/// A few long groups would leave threads idle, so they take several phases, each run in full before
/// the next, with a tensor of `scratch_info()` in ACL_INT. The window is then over segments of the
/// groups, except in a norm's last phase but one, which has a single step.
class LANEWISE_INTERNAL CpuNormalizeKernel final : public ICPPKernel {
 public:
  CpuNormalizeKernel();

  /// `weight` and `bias` may be null. Fills in an output that is not initialised, or throws Error
  /// where `validate` fails.
  void configure(const ITensorInfo* x, const ITensorInfo* weight, const ITensorInfo* bias,
                 ITensorInfo* output, const NormalizationInfo& info);
  static Status validate(const ITensorInfo* x, const ITensorInfo* weight, const ITensorInfo* bias,
                         const ITensorInfo* output, const NormalizationInfo& info);

  int phase_count() const;
  /// The last step of configuring, for any phase but the first. It may change the window.
  void set_phase(int phase);
  /// Empty if there is one phase.
  TensorInfo scratch_info() const;

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;
  const char* name() const override { return "CpuNormalizeKernel"; }

 private:
  bool has_segments() const { return plan_ && plan_->segment_count > 1; }
  bool is_norm() const { return takes_weight(info_.op); }
  bool is_checking_phase() const { return is_norm() && phase_ == phase_count() - 2; }
  void run_pass(GroupLoop& loop, int pass, int64_t first_piece, int64_t end_piece,
                bool is_rescaled = false) const;
  bool rescale_if_out_of_range(GroupLoop& loop) const;
  void run_segments(GroupLoop& loop, const Window::Dimension& segments, std::byte* scratch) const;
  const ukernels::GroupPass& pass_at(const GroupLoop& loop, int pass) const;

  TensorInfo operands_[NormalizePlan::kOperandCount];
  NormalizationInfo info_;
  /// Empty if the tensors are.
  std::optional<NormalizePlan> plan_;
  Window groups_;
  const ukernels::NormalizeTable::Passes* passes_ = nullptr;
  Isa isa_ = Isa::SCALAR;
  int phase_ = 0;
};

}  // namespace lanewise
