#pragma once

#include <cstdint>

#include "ukernels/resize/resize.h"

namespace lanewise {

enum class ResizeMode { kNearest, kLinear, kCubic };

/// Where the outputs of one axis lie among its inputs, and how they are weighed.
struct ResizeGeometry {
  /// By the rules of PyTorch's `interpolate`.
  static ResizeGeometry usual(int64_t input, int64_t output, bool antialiases, bool aligns_corners);

  /// Output o is centred on input `o * scale + shift`. The scale is not negative.
  double scale = 1;
  double shift = 0;
  /// The inputs that one unit of the kernel covers.
  double width = 1;
  /// The parameter of Keys' kernel.
  double cubic = -0.75;
  /// Whether there are no inputs past the edge. If not, the last one repeats.
  bool excludes_outside = false;
};

/// How one axis is resampled.
class ResizeFilter {
 public:
  ResizeFilter() = default;
  ResizeFilter(int64_t input, int64_t output, ResizeMode mode, const ResizeGeometry& geometry = {});

  /// The input whose pixel holds an output's centre.
  int64_t nearest(int64_t output) const;

  /// The most inputs that some neighbouring outputs read.
  int64_t reach(int64_t outputs) const;
  /// Writes at most `reach(1)` weights.
  template <class T>
  ukernels::Footprint weigh(int64_t output, T* weights) const;

 private:
  double weight_at(double distance) const;

  int64_t input_ = 0;
  int64_t output_ = 0;
  ResizeMode mode_ = ResizeMode::kNearest;
  ResizeGeometry geometry_;
  /// The inputs that half of the kernel covers.
  double radius_ = 0;
};

}  // namespace lanewise
