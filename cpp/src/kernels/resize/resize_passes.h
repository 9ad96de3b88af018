#pragma once

#include "kernels/elementwise/epilogue.h"
#include "kernels/resize/resize_filter.h"

namespace lanewise {

/// Resamples some axes of a tensor, for a box of the result that holds an element.
struct Resampling {
  struct Pass {
    size_t axis;
    ResizeFilter filter;
  };

  /// One axis after another, on tiles that stay in L2.
  void blend(DataType sums, const Epilogue& epilogue, const KernelCall& call,
             const Cost& cost) const;
  /// Copies the nearest elements to the first target.
  void pick_nearest(const KernelCall& call, const Cost& cost) const;

  Isa isa;
  /// In order. There is at least one.
  const InlineVector<Pass, 3>& passes;
  Coordinates start;
  TensorShape shape;
  /// From the start of each resampled axis, and from `start` along the others.
  Elements x;
  Targets targets;
};

}  // namespace lanewise
