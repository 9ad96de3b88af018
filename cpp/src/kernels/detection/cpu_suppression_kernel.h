#pragma once

#include <optional>

#include "kernels/common/dense_kernel.h"

namespace lanewise {

/// Greedy non-maximum suppression, for each image and class. Operands: int64 rows of (image, class,
/// box), of which the first are filled; their number; float32 boxes of (images, count, 4), as two
/// opposite corners; and float32 scores of (images, classes, count).
class CpuSuppressionKernel final : public DenseKernel {
 public:
  struct Options {
    int64_t most_per_class;
    /// A box goes if its intersection over union with one that stays is above this.
    float overlap;
    /// Only scores above this count.
    std::optional<float> least_score;
  };

  CpuSuppressionKernel(const std::vector<TensorInfo>& infos, const Options& options)
      : DenseKernel("non_max_suppression", infos, 2), options_(options) {}

 private:
  enum { kRows, kCount, kBoxes, kScores };

  void compute(const KernelCall& call) const override;

  Options options_;
};

}  // namespace lanewise
