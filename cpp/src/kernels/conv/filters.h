#pragma once

#include "kernels/gemm/gemm.h"
#include "kernels/sliding/band.h"

namespace lanewise {

/// A convolution's weights and biases, and the channels of them that a call computes.
struct Filters {
  /// The matrix of one group, whose rows are in the order of `depth_axes`.
  GemmRight matrix_of(int64_t group, const SlidingAxes& axes) const {
    GemmRight matrix{weights.data + (group * group_stride), weights.type, weights.strides[kImages]};
    for (const size_t axis : depth_axes)
      matrix.add_outer_axis(extent_along(axis, axes), weights.strides[axis]);
    return matrix;
  }
  int64_t extent_along(size_t axis, const SlidingAxes& axes) const {
    return axis == kChannels ? group_inputs : axes[axis - kDepth].taps;
  }
  /// From an output channel on.
  ukernels::Matrix biases_from(int64_t channel) const {
    if (bias.data == nullptr) return {};
    return {bias.data + (channel * bias.strides[0]), 0, bias.strides[0]};
  }

  /// By output channel of a group, input channel of a group, and three taps.
  Elements weights;
  int64_t group_stride;
  /// By output channel. Its data is null if there is none.
  Elements bias;
  int64_t group_inputs;
  int64_t group_outputs;
  /// Of the call's window.
  int64_t first_channel;
  /// The order in which products are summed, innermost first.
  std::array<size_t, 4> depth_axes;
  /// What `prepare` made of the weights, or null.
  const std::byte* packed;
};

}  // namespace lanewise
