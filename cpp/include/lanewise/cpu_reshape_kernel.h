#pragma once

#include <cstddef>

#include "lanewise/export.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/status.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Copies the elements of ACL_SRC, in C order, to those of ACL_DST, in C order.
///
/// Both may have any strides, so a source with permuted axes makes this a transpose. They agree in
/// type, quantization and number of elements, and share no bytes.
class LANEWISE_API CpuReshapeKernel final : public ICPPKernel {
 public:
  CpuReshapeKernel() = default;
  CpuReshapeKernel(const CpuReshapeKernel&) = delete;
  CpuReshapeKernel& operator=(const CpuReshapeKernel&) = delete;
  CpuReshapeKernel(CpuReshapeKernel&&) noexcept = default;
  CpuReshapeKernel& operator=(CpuReshapeKernel&&) noexcept = default;
  ~CpuReshapeKernel() override = default;

  /// Throws Error where `validate` fails. A `dst` that is not initialised becomes a dense tensor
  /// of the source's shape.
  void configure(const ITensorInfo* src, ITensorInfo* dst);
  static Status validate(const ITensorInfo* src, const ITensorInfo* dst);

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;
  const char* name() const override;

 private:
  TensorInfo src_, dst_;
  Isa isa_ = Isa::SCALAR;
};

}  // namespace lanewise
