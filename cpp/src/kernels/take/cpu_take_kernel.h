#pragma once

#include <cstddef>
#include <cstdint>

#include "core/internal.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/status.h"

namespace lanewise {

/// output[i..., j..., k...] = table[i..., indices[j...], k...], bit for bit.
///
/// The slots are ACL_SRC_0 (table), ACL_SRC_1 (indices) and ACL_DST, which shares no bytes with
/// them. `run_op` throws Error on meeting an index out of range, by when it may have written other
/// elements: run a CpuCheckIndicesKernel first.
class LANEWISE_INTERNAL CpuTakeKernel final : public ICPPKernel {
 public:
  CpuTakeKernel();

  /// Fills in an output that is not initialised, or throws Error where `validate` fails.
  void configure(const ITensorInfo* table, const ITensorInfo* indices, ITensorInfo* output,
                 int64_t axis);
  static Status validate(const ITensorInfo* table, const ITensorInfo* indices,
                         const ITensorInfo* output, int64_t axis);

  /// Of the table's axis that the indices run along.
  int64_t extent() const { return table_.tensor_shape()[axis_]; }
  /// The time that an element of the output takes, as the bytes that could be streamed meanwhile.
  static size_t cost(const ITensorInfo& table, size_t axis);

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;
  const char* name() const override { return "CpuTakeKernel"; }

 private:
  TensorInfo table_, indices_, output_;
  size_t axis_ = 0;
  Isa isa_ = Isa::SCALAR;
};

/// Throws Error if one of the indices in ACL_SRC_1 is outside an axis. The window is over them.
class LANEWISE_INTERNAL CpuCheckIndicesKernel final : public ICPPKernel {
 public:
  CpuCheckIndicesKernel();

  /// For indices that a CpuTakeKernel has accepted.
  void configure(const ITensorInfo* indices, int64_t extent);

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;
  const char* name() const override { return "CpuCheckIndicesKernel"; }

 private:
  TensorInfo indices_;
  int64_t extent_ = 0;
  Isa isa_ = Isa::SCALAR;
};

}  // namespace lanewise
