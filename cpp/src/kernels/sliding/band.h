#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/common/box_grid.h"
#include "kernels/elementwise/epilogue.h"
#include "kernels/sliding/sliding_rules.h"

namespace lanewise {

/// Sliding windows always have these five axes. Missing spatial ones come first, with extent 1.
enum ImageAxis : size_t { kImages, kChannels, kDepth, kHeight, kWidth, kImageRank };

using SlidingAxes = std::array<SlidingAxis, kMostSpatialAxes>;

/// A shape or strides of (N, C, *spatial), with `filler` for the missing axes.
PerAxis<int64_t> with_five_axes(const PerAxis<int64_t>& values, int64_t filler);

/// How far windows reach past the input, on the last two axes.
BorderSize halo_of(const SlidingAxes& axes);

/// How many of `count` positions, `step` apart from `first` on, are below a bound.
inline int64_t count_below(int64_t bound, int64_t first, int64_t step, int64_t count) {
  return std::min(divide_up(std::max<int64_t>(bound - first, 0), step), count);
}

/// The windows of some box of an output. Every axis has at least one output.
struct Windows {
  /// For a call's window of an output. `x` keeps all its channels.
  Windows(const SlidingAxes& whole, const ITensorInfo& input, std::byte* origin,
          const Window& window, const Targets& given);

  /// Keeps `count` outputs along an axis, `step` apart. A spatial axis keeps neighbours.
  void crop(size_t axis, int64_t start, int64_t count, int64_t step = 1);
  const SlidingAxis& along(size_t axis) const { return axes[axis - kDepth]; }
  int64_t tap_count() const { return axes[0].taps * axes[1].taps * axes[2].taps; }

  TensorShape shape;
  SlidingAxes axes;
  Elements x;
  Targets targets;
  /// What a convolution takes for the elements outside `x`.
  double padding = 0;
};

/// The part of an input that a box of outputs reads: in one type, with its padding, and laid out so
/// that each tap is at the same offset from every output's first. An input that is so already is
/// used in place.
class Band {
 public:
  enum class Layout {
    kPixels,  ///< Channels are contiguous.
    kPlanes,  ///< What one tap reads for a row of outputs is contiguous.
  };
  struct Options {
    DataType type;
    Layout layout;
    /// Each of those runs is read as whole vectors of this many lanes; 0 if any strides will do.
    int64_t lanes;
    double padding = 0;
    /// Whether a run that fills a vector is also read past its end.
    bool overreads = false;
    /// Whether its reader can do without padding in memory.
    bool may_omit_padding = false;
  };

  /// For boxes of at most this shape, whose channels are the input's.
  Band(Isa isa, const Windows& windows, const TensorShape& box, const Options& options);

  /// Of its memory, which is none if the input is used in place.
  int64_t bytes() const { return bytes_; }
  /// From an output's first tap to the next output's, along any axis.
  int64_t stride(size_t axis) const {
    return axis < kDepth ? strides_[axis] : strides_[axis] * runs_[axis - kDepth].output_step;
  }
  /// From an output's first tap to another, along a spatial axis.
  int64_t tap_offset(size_t axis, int64_t tap) const;

  /// Gives the first tap of the box's first output.
  std::byte* stage(const Box& box, std::byte* memory) const;

 private:
  /// Along a spatial axis, a band has `count` runs of the input, each of `length` positions.
  struct Runs {
    int64_t count;
    int64_t spacing;  ///< In the input, between the starts of two runs.
    int64_t step;     ///< In the input, within a run.
    int64_t length;
    int64_t output_step;  ///< In the band.
    bool is_by_tap;
  };

  static Runs runs_for(const SlidingAxis& axis, int64_t outputs, bool must_be_dense);
  bool can_read_in_place(const TensorShape& box) const;
  void lay_out(const TensorShape& box);
  void stage_run(const Box& box, const int64_t* run, std::byte* memory) const;

  Isa isa_;
  const Windows& windows_;
  Options options_;
  TensorShape largest_;
  Runs runs_[kMostSpatialAxes];
  Strides strides_;
  int64_t bytes_ = 0;
  alignas(8) mutable std::byte padding_[8];  // Only read.
};

}  // namespace lanewise
