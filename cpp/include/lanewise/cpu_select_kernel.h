#pragma once

#include <memory>

#include "lanewise/detail/cpu_kernel.h"
#include "lanewise/export.h"
#include "lanewise/status.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// How the shapes of a select must agree.
enum class SelectShapes {
  Strict,     ///< x and y have one shape. The condition has it too, or is a vector over axis 0.
  Broadcast,  ///< All three broadcast, as in numpy.where. No quantized types.
};

/// output = c ? x : y, bit for bit, for elements of any type.
///
/// The slots are ACL_SRC_0 (c: BOOL or U8), ACL_SRC_1 (x), ACL_SRC_2 (y) and ACL_DST. x, y and the
/// output share their type and quantization. The output may be one of the inputs exactly, but may
/// share bytes in no other way.
class LANEWISE_API CpuSelectKernel final : public detail::CpuKernel {
 public:
  CpuSelectKernel();
  CpuSelectKernel(const CpuSelectKernel&) = delete;
  CpuSelectKernel& operator=(const CpuSelectKernel&) = delete;
  CpuSelectKernel(CpuSelectKernel&&) noexcept = default;
  CpuSelectKernel& operator=(CpuSelectKernel&&) noexcept = default;
  ~CpuSelectKernel() override = default;

  /// Fills in an output that is not initialised, or throws Error where `validate` fails.
  void configure(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                 ITensorInfo* output, SelectShapes shapes = SelectShapes::Strict);
  static Status validate(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                         const ITensorInfo* output, SelectShapes shapes = SelectShapes::Strict);

  const char* name() const override;

 private:
  struct Loop;

  void compute(const detail::KernelCall& call) const override;
  /// An operand's strides along the axes of the output.
  Strides strides_in(const detail::KernelCall& call, size_t operand) const;

  SelectShapes shapes_ = SelectShapes::Strict;
  std::shared_ptr<const Loop> loop_;
};

}  // namespace lanewise
