#pragma once

#include <cstddef>

#include "core/internal.h"
#include "core/rules/elementwise_ops.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Throws Error if ACL_SRC_1 holds a negative exponent, which a power of integers refuses. It runs
/// before the power does, so that nothing has been written.
class LANEWISE_INTERNAL CpuExponentCheckKernel final : public ICPPKernel {
 public:
  /// Whether an op with this last input and this output needs the check.
  static bool is_needed(Op op, const ITensorInfo& last_input, const ITensorInfo& output) {
    return op == Op::kPower && is_integer(output.data_type()) &&
           is_signed_integer(last_input.data_type()) && output.num_elements() > 0;
  }

  void configure(const ITensorInfo* exponents);

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;
  const char* name() const override { return "CpuExponentCheckKernel"; }

 private:
  TensorInfo exponents_;
  Isa isa_ = Isa::SCALAR;
};

}  // namespace lanewise
