#pragma once

#include <optional>

#include "kernels/common/dense_kernel.h"
#include "ukernels/loop.h"

namespace lanewise {

/// A copy of a matrix in which some rows are replaced, or combined with new ones, in order.
/// Operands: the result, the matrix, an int64 index for each new row, and those rows.
class CpuScatterKernel final : public DenseKernel {
 public:
  /// The indices are in range. With `combine`, the type is one that ops compute in.
  CpuScatterKernel(const std::vector<TensorInfo>& infos, std::optional<Op> combine);

 private:
  enum { kOut, kData, kIndices, kUpdates };

  void compute(const KernelCall& call) const override;

  ukernels::Loop combine_ = nullptr;
};

}  // namespace lanewise
