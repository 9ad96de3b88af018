#pragma once

#include <optional>

#include "kernels/sliding/channelwise.h"

namespace lanewise {

struct PoolOptions {
  bool is_mean = false;
  /// For each spatial axis, or one for all.
  PerAxis<int64_t> size;
  SlidingOptions sliding = {};
  /// Whether the padding counts toward a mean's divisor.
  bool counts_padding = true;
};

/// The maximum or the mean of each window of an (N, C, *spatial) tensor. Slots: ACL_SRC and
/// ACL_DST.
class CpuPoolKernel final : public CpuKernel {
 public:
  /// These throw Error for what is certainly wrong.
  static void check_type(DataType type, const PoolOptions& options);
  static TensorShape result_shape(const TensorShape& x, const PoolOptions& options,
                                  SlidingAxes* axes = nullptr);

  /// An output that is not initialised follows the input's layout.
  void configure(const ITensorInfo* x, ITensorInfo* output, const PoolOptions& options,
                 const FusedProgram* fused = nullptr);

  BorderSize border_size() const override { return halo_of(axes_); }
  std::string describe() const override { return CpuKernel::describe() + epilogue_->describe(); }
  const char* name() const override { return "CpuPoolKernel"; }

 private:
  void compute(const KernelCall& call) const override;

  SlidingAxes axes_;
  Channelwise job_{};
  std::optional<Epilogue> epilogue_;
};

}  // namespace lanewise
