#pragma once

#include "core/errors.h"
#include "kernels/common/dense_kernel.h"
#include "kernels/take/mask_positions.h"

namespace lanewise {

/// `numpy.flatnonzero`. Operands: the int64 positions, whose count is known, and the bools.
class CpuPositionsKernel final : public DenseKernel {
 public:
  explicit CpuPositionsKernel(const std::vector<TensorInfo>& infos)
      : DenseKernel("flatnonzero", infos, 1) {}

 private:
  void compute(const KernelCall& call) const override {
    const MaskPositions positions(call.origins[1], configured(1).num_elements());
    if (positions.count() != configured(0).num_elements())
      throw Error(runtime_error(op(), "expected a mask that does not change during a run"));
    positions.write(reinterpret_cast<int64_t*>(call.origins[0]));
  }
};

}  // namespace lanewise
