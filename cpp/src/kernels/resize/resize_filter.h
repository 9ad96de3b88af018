#pragma once

#include <cstdint>

#include "ukernels/resize/resize.h"

namespace lanewise {

enum class ResizeMode { kNearest, kLinear, kCubic };

/// How one axis is resampled, by the rules of PyTorch's `interpolate`.
class ResizeFilter {
 public:
  ResizeFilter() = default;
  ResizeFilter(int64_t input, int64_t output, ResizeMode mode, bool antialiases,
               bool aligns_corners);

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
  bool antialiases_ = false;
  /// Output o is centred on input `o * scale + shift`.
  double scale_ = 1;
  double shift_ = 0;
  /// The inputs that one unit of the kernel covers, and that half of it does.
  double width_ = 1;
  double radius_ = 0;
};

}  // namespace lanewise
