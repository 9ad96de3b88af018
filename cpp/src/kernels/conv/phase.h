#pragma once

#include <algorithm>
#include <numeric>

#include "kernels/conv/filters.h"

namespace lanewise {

/// The outputs of a transposed convolution that are a stride apart along an axis are a plain
/// convolution, by some of the taps.
struct Phase {
  /// From one of those taps to the next.
  static int64_t step_of(const SlidingAxis& whole) {
    return whole.stride / std::gcd(whole.stride, whole.dilation);
  }
  /// Of the phases that have taps.
  static int64_t count_of(const SlidingAxis& whole) { return std::min(step_of(whole), whole.taps); }

  /// The phase that starts with a tap. It has none if that is `count_of(whole)`.
  Phase(const SlidingAxis& whole, int64_t first_tap)
      : axis(whole), step(step_of(whole)), has_taps(first_tap < count_of(whole)) {
    axis.taps = has_taps ? divide_up(whole.taps - first_tap, step) : 1;
    axis.dilation = whole.dilation / (whole.stride / step);
    axis.stride = 1;
    last_tap = has_taps ? first_tap + ((axis.taps - 1) * step) : 0;
    earlier_taps = (first_tap * (whole.taps / step)) + std::min(first_tap, whole.taps % step);
  }

  /// That of the outputs from `first` on.
  static Phase from_output(const SlidingAxis& whole, int64_t first) {
    const int64_t position = first + whole.before;
    const int64_t count = count_of(whole);
    int64_t tap = 0;
    while (tap < count && (position - (tap * whole.dilation)) % whole.stride != 0) ++tap;
    Phase phase(whole, tap);
    phase.axis.before = ((phase.last_tap * whole.dilation) - position) / whole.stride;
    return phase;
  }

  /// Keeps its own taps along an axis of the weights. The last reads the earliest input.
  void select_taps(Elements& weights, size_t along) const {
    weights.data += last_tap * weights.strides[along];
    weights.strides[along] *= axis.taps > 1 ? -step : 0;
  }

  SlidingAxis axis;
  int64_t step;
  bool has_taps;
  int64_t last_tap;
  /// Those of the phases that start with earlier taps.
  int64_t earlier_taps;
};

/// One phase along each spatial axis, given in order.
struct Phases {
  void add(const SlidingAxis& whole, const Phase& phase, size_t along) {
    phase.select_taps(filters.weights, along);
    axes[along - kDepth] = phase.axis;
    earlier_taps = (earlier_taps * whole.taps) + (taps * phase.earlier_taps);
    taps *= phase.has_taps ? phase.axis.taps : 0;
  }

  Filters filters;
  SlidingAxes axes = {};
  int64_t taps = 1;
  /// Those of the phases before it in C order, whose packed weights come first.
  int64_t earlier_taps = 0;
};

}  // namespace lanewise
