#pragma once

#include "kernels/sliding/band.h"

namespace lanewise {

/// Windows that each lie in one channel: pooling, and depthwise convolution.
struct Channelwise {
  enum class Op { kWeightedSum, kMean, kMaximum };

  /// Output channel c reads channel c of `windows.x`.
  void run(const Windows& windows, const Epilogue& epilogue, const KernelCall& call,
           const Cost& cost) const;

  Isa isa;
  DataType type;  ///< float32 or float64.
  Op op;
  /// For a weighted sum, by five axes: the weights by channel and tap, and a bias unless its data
  /// is null.
  Elements weights = {};
  Elements bias = {};
  /// For a mean: the padding before and after each axis that counts toward the divisor.
  int64_t counted_padding[kMostSpatialAxes][2] = {};
};

}  // namespace lanewise
