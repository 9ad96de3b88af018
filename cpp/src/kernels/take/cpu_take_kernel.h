#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/internal.h"
#include "kernels/common/cpu_kernel.h"
#include "kernels/take/gather_loop.h"
#include "lanewise/status.h"

namespace lanewise {

/// output[i..., j..., k...] = table[i..., indices[j...], k...], bit for bit.
///
/// The slots are ACL_SRC_0 (table), ACL_SRC_1 (indices) and ACL_DST, which shares no bytes with
/// them. It throws Error on meeting an index out of range.
class LANEWISE_INTERNAL CpuTakeKernel final : public CpuKernel {
 public:
  enum class IndexCheck {
    kFirst,     ///< In a phase of its own, so that nothing has been written.
    kAsItGoes,  ///< For an output that nobody sees after a failure.
  };

  CpuTakeKernel();

  /// Fills in an output that is not initialised, or throws Error.
  void configure(const ITensorInfo* table, const ITensorInfo* indices, ITensorInfo* output,
                 int64_t axis, IndexCheck check = IndexCheck::kFirst);

  const char* name() const override { return "CpuTakeKernel"; }

 private:
  enum OperandNumber { kOut, kTable, kIndices };

  /// Of the table's axis that the indices run along.
  int64_t extent() const { return configured(kTable).tensor_shape()[axis_]; }
  void compute(const KernelCall& call) const override;
  void check_indices(const KernelCall& call) const;

  size_t axis_ = 0;
  bool checks_first_ = true;
  /// Of the whole window, unless that is empty.
  std::optional<GatherLoop> loop_;
};

}  // namespace lanewise
