#pragma once

#include <optional>

#include "lanewise/detail/cpu_kernel.h"
#include "lanewise/export.h"
#include "lanewise/status.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Copies the elements of ACL_SRC, in C order, to those of ACL_DST, in C order.
///
/// Both may have any strides, so a source with permuted axes makes this a transpose. They agree in
/// type, quantization and number of elements, and share no bytes.
class LANEWISE_API CpuReshapeKernel final : public detail::CpuKernel {
 public:
  CpuReshapeKernel();
  CpuReshapeKernel(const CpuReshapeKernel&) = delete;
  CpuReshapeKernel& operator=(const CpuReshapeKernel&) = delete;
  CpuReshapeKernel(CpuReshapeKernel&&) noexcept = default;
  CpuReshapeKernel& operator=(CpuReshapeKernel&&) noexcept = default;
  ~CpuReshapeKernel() override = default;

  /// Throws Error where `validate` fails. A `dst` that is not initialised becomes a dense tensor
  /// of the source's shape.
  void configure(const ITensorInfo* src, ITensorInfo* dst);
  static Status validate(const ITensorInfo* src, const ITensorInfo* dst);

  const char* name() const override;

 private:
  void compute(const detail::KernelCall& call) const override;

  /// The tensors in one shape, if they have strides in any.
  struct InOneShape {
    TensorShape shape;
    Strides from, to;
  };
  std::optional<InOneShape> whole_;
};

}  // namespace lanewise
