#pragma once

#include "core/rules/shape_rules.h"
#include "kernels/common/cpu_kernel.h"

namespace lanewise {

/// The k largest elements along an axis and their int64 indices, largest first. NaN is largest, and
/// the lower index wins a tie. Slots: ACL_SRC, and ACL_DST_0 and 1.
class CpuTopKKernel final : public CpuKernel {
 public:
  /// Throws Error for what is certainly wrong.
  static ShapeOut result_shape(ShapeIn x, DataType type, int64_t k, int64_t axis);

  void configure(const ITensorInfo* x, ITensorInfo* values, ITensorInfo* indices, int64_t k,
                 int64_t axis);

  const char* name() const override { return "CpuTopKKernel"; }

 private:
  enum { kValues, kIndices, kX };

  void compute(const KernelCall& call) const override;

  size_t axis_ = 0;
};

}  // namespace lanewise
