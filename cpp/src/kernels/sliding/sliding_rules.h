#pragma once

// The geometry of windows that slide over one to three spatial axes, for convolution and pooling.

#include <cstdint>

#include "core/rules/shape_rules.h"

namespace lanewise {

/// Each list has an entry for each spatial axis, or one for all.
struct SlidingOptions {
  enum class Padding {
    kGiven,
    /// Enough for ceil(extent / stride) outputs. An odd element goes after, or before.
    kSameUpper,
    kSameLower,
  };

  PerAxis<int64_t> stride{1};
  PerAxis<int64_t> dilation{1};
  PerAxis<int64_t> before{0};
  PerAxis<int64_t> after{0};
  Padding padding = Padding::kGiven;
  /// Whether a last window may reach past the padding.
  bool ceil_mode = false;
};

/// One spatial axis: tap t of output o reads the input at `o * stride + t * dilation - before`.
struct SlidingAxis {
  int64_t position(int64_t index, int64_t tap) const {
    return (index * stride) + (tap * dilation) - before;
  }
  /// Of the input that `count` outputs read.
  int64_t span(int64_t count) const { return ((count - 1) * stride) + ((taps - 1) * dilation) + 1; }

  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
};

inline constexpr size_t kMostSpatialAxes = 3;

// These throw Error for what is certainly wrong. An extent or the taps may be unknown.

/// Of a shape (N, C, *spatial).
size_t spatial_rank(const char* op, const char* name, const TensorShape& shape);
/// The entry of an option for one of `rank` axes. It is at least `least`.
int64_t option_for(const char* op, const char* name, const PerAxis<int64_t>& values, size_t axis,
                   size_t rank, int64_t least);
SlidingAxis sliding_axis(const char* op, const SlidingOptions& options, size_t axis, size_t rank,
                         int64_t input, int64_t taps);
/// With the roles reversed: tap t of input i adds to the output at `i * stride + t * dilation -
/// before`.
SlidingAxis transposed_axis(const char* op, const SlidingOptions& options,
                            const PerAxis<int64_t>& output_padding, size_t axis, size_t rank,
                            int64_t input, int64_t taps);

}  // namespace lanewise
