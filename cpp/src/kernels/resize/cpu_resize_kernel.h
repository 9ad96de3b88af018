#pragma once

#include <optional>
#include <vector>

#include "kernels/resize/resize_passes.h"

namespace lanewise {

struct ResizeOptions {
  PerAxis<int64_t> axes;
  /// The new extent of each of those, or one for all.
  PerAxis<int64_t> size;
  ResizeMode mode = ResizeMode::kLinear;
  bool antialiases = false;
  bool aligns_corners = false;
  /// One for each axis, in place of what those two would give. Not for the nearest elements.
  std::vector<ResizeGeometry> geometries = {};
};

/// Resamples some axes, on pixel centres. Integers are computed as floats, rounded once and
/// saturated. Slots: ACL_SRC and ACL_DST.
class CpuResizeKernel final : public CpuKernel {
 public:
  /// These throw Error for what is certainly wrong.
  static void check_type(DataType type, const ResizeOptions& options);
  static TensorShape result_shape(const TensorShape& x, const ResizeOptions& options);

  /// An output that is not initialised follows the input's layout.
  void configure(const ITensorInfo* x, ITensorInfo* output, const ResizeOptions& options);

  const char* name() const override { return "CpuResizeKernel"; }

 private:
  void compute(const KernelCall& call) const override;

  InlineVector<Resampling::Pass, 3> passes_;
  DataType sums_ = DataType::UNKNOWN;
  /// None for the nearest elements.
  std::optional<Epilogue> epilogue_;
};

}  // namespace lanewise
