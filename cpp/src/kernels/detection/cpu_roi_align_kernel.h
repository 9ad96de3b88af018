#pragma once

#include "kernels/common/dense_kernel.h"

namespace lanewise {

/// Pools bilinear samples of some regions of images, in float32 or float64. Operands: the result of
/// (regions, height, width, channels); images of (count, height, width, channels); each region's
/// left, top, right and bottom; and the int64 index of its image, which is in range.
class CpuRoiAlignKernel final : public DenseKernel {
 public:
  struct Options {
    /// From a region's coordinates to pixels.
    double scale;
    /// Whether a pixel's centre is half a unit into it. If not, no region is smaller than one.
    bool is_half_pixel;
    /// Along each axis of a bin. 0 takes about one for each pixel.
    int64_t samples;
    bool takes_maximum;
  };

  CpuRoiAlignKernel(const std::vector<TensorInfo>& infos, const Options& options);

 private:
  enum { kOut, kFeatures, kRegions, kIndices };

  void compute(const KernelCall& call) const override;
  template <class T>
  void pool(const KernelCall& call, int64_t region) const;

  Options options_;
};

}  // namespace lanewise
