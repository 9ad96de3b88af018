#include "kernels/sliding/sliding_rules.h"

#include <algorithm>

#include "core/errors.h"

namespace lanewise {
namespace {

constexpr int64_t kLargestOption = INT32_MAX;
// Sums of a few such extents cannot overflow.
constexpr int64_t kLargestExtent = int64_t{1} << 60;

/// From the first to the last of `count` positions that are `step` apart.
int64_t reach_of(const char* op, int64_t count, int64_t step) {
  if (count - 1 < kLargestExtent / step) return (count - 1) * step;
  throw Error(invalid_value(op, "expected extents below 2^60, got ", count, " steps of ", step));
}

SlidingAxis given_axis(const char* op, const SlidingOptions& options, size_t axis, size_t rank,
                       int64_t input, int64_t taps) {
  if (taps == 0)
    throw Error(
        invalid_value(op, "expected a window with an element, got none along axis ", axis + 2));
  SlidingAxis made;
  made.input = input;
  made.output = kUnknownExtent;
  made.taps = taps;
  made.stride = option_for(op, "stride", options.stride, axis, rank, 1);
  made.dilation = option_for(op, "dilation", options.dilation, axis, rank, 1);
  made.before = option_for(op, "padding", options.before, axis, rank, 0);
  made.after = option_for(op, "padding", options.after, axis, rank, 0);
  return made;
}

}  // namespace

size_t spatial_rank(const char* op, const char* name, const TensorShape& shape) {
  if (shape.size() > 2 && shape.size() <= 2 + kMostSpatialAxes) return shape.size() - 2;
  throw Error(invalid_value(op, "expected ", name,
                            " with two axes and then one to three spatial ones, got shape ",
                            shape));
}

int64_t option_for(const char* op, const char* name, const PerAxis<int64_t>& values, size_t axis,
                   size_t rank, int64_t least) {
  if (values.size() != 1 && values.size() != rank)
    throw Error(invalid_value(op, "expected one ", name, ", or one for each of ", rank,
                              " spatial axes, got ", values.size()));
  const int64_t value = values[values.size() == 1 ? 0 : axis];
  if (value >= least && value <= kLargestOption) return value;
  throw Error(invalid_value(op, "expected a ", name, " from ", least, " to 2^31 - 1, got ", value));
}

SlidingAxis sliding_axis(const char* op, const SlidingOptions& options, size_t axis, size_t rank,
                         int64_t input, int64_t taps) {
  SlidingAxis made = given_axis(op, options, axis, rank, input, taps);
  if (input == kUnknownExtent || taps == kUnknownExtent) return made;
  const int64_t window = reach_of(op, taps, made.dilation) + 1;
  if (options.padding != SlidingOptions::Padding::kGiven) {
    const int64_t last_start = std::max<int64_t>(input - 1, 0) / made.stride * made.stride;
    const int64_t total = input > 0 ? std::max<int64_t>(last_start + window - input, 0) : 0;
    made.before = (total + (options.padding == SlidingOptions::Padding::kSameLower ? 1 : 0)) / 2;
    made.after = total - made.before;
  }
  const int64_t padded = input + made.before + made.after;
  const int64_t room = padded - window + (options.ceil_mode ? made.stride - 1 : 0);
  if (room < 0)
    throw Error(invalid_value(op, "expected a window no larger than the padded input, got ", window,
                              " against ", padded, " along axis ", axis + 2));
  made.output = (room / made.stride) + 1;
  // Rounding up must not add a window that starts past the input.
  if (options.ceil_mode && (made.output - 1) * made.stride >= input + made.before &&
      made.output > 1)
    --made.output;
  return made;
}

SlidingAxis transposed_axis(const char* op, const SlidingOptions& options,
                            const PerAxis<int64_t>& output_padding, size_t axis, size_t rank,
                            int64_t input, int64_t taps) {
  SlidingAxis made = given_axis(op, options, axis, rank, input, taps);
  const int64_t extra = option_for(op, "output_padding", output_padding, axis, rank, 0);
  if (options.padding != SlidingOptions::Padding::kGiven)
    throw Error(invalid_value(op, "expected numbers for padding, got a name"));
  if (extra >= std::max(made.stride, made.dilation))
    throw Error(invalid_value(
        op, "expected an output_padding below the stride or the dilation, got ", extra));
  if (input == kUnknownExtent || taps == kUnknownExtent) return made;
  made.output = reach_of(op, input, made.stride) + reach_of(op, taps, made.dilation) + 1 + extra -
                made.before - made.after;
  if (input > 0 && made.output > 0) return made;
  throw Error(invalid_value(op, "expected an input and an output with an element along axis ",
                            axis + 2, ", got extents ", input, " and ", made.output));
}

}  // namespace lanewise
