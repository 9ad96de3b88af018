#pragma once

#include <functional>
#include <memory>

#include "kernels/elementwise/cpu_elementwise_kernel.h"

namespace lanewise {

/// Runs a float32 kernel of one input on tensors that are quantized per tensor, with the real
/// values of both in scratch memory. Slots: ACL_SRC and ACL_DST.
class CpuDequantizingKernel final : public CpuKernel {
 public:
  using Configure = std::function<std::unique_ptr<CpuKernel>(const ITensorInfo*, ITensorInfo*)>;

  /// That kernel itself, unless `x` is quantized. An output that is not initialised gets the type
  /// of `x`, and its scale unless it has one.
  static std::unique_ptr<CpuKernel> around(const char* op, const ITensorInfo* x,
                                           ITensorInfo* output, const Configure& configure);

  const char* name() const override { return "CpuDequantizingKernel"; }

 private:
  void compute(const KernelCall& call) const override;

  CpuElementwiseKernel dequantize_;
  std::unique_ptr<CpuKernel> inner_;
  CpuElementwiseKernel quantize_;
};

}  // namespace lanewise
