#pragma once

#include "kernels/common/dense_kernel.h"

namespace lanewise {

/// `numpy.cumsum` along the middle one of three axes, for float32, float64 and int64. Operands: the
/// result and the input.
class CpuRunningSumKernel final : public DenseKernel {
 public:
  explicit CpuRunningSumKernel(const std::vector<TensorInfo>& infos)
      : DenseKernel("cumsum", infos, 1) {}

 private:
  void compute(const KernelCall& call) const override;
};

}  // namespace lanewise
