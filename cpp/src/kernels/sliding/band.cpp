#include "kernels/sliding/band.h"

#include <algorithm>
#include <cstring>

#include "core/tensor/view.h"

namespace lanewise {

PerAxis<int64_t> with_five_axes(const PerAxis<int64_t>& values, int64_t filler) {
  PerAxis<int64_t> five = PerAxis<int64_t>::filled(kImageRank, filler);
  std::copy_n(values.begin(), 2, five.begin());
  std::copy_backward(values.begin() + 2, values.end(), five.end());
  return five;
}

BorderSize halo_of(const SlidingAxes& axes) {
  const auto width = [](int64_t padding) {
    return static_cast<unsigned>(std::min<int64_t>(padding, UINT32_MAX));
  };
  return {width(axes[1].before), width(axes[2].after), width(axes[1].after), width(axes[2].before)};
}

Windows::Windows(const SlidingAxes& whole, const ITensorInfo& input, std::byte* origin,
                 const Window& window, const Targets& given)
    : shape(with_five_axes(shape_of(window), 1)),
      axes(whole),
      x(elements_of(input, origin, input.num_dimensions())),
      targets(given) {
  x.data += window[kImages].start() * x.strides[kImages];
  x.strides = with_five_axes(x.strides, 0);
  for (Elements& target : targets) target.strides = with_five_axes(target.strides, 0);
  for (size_t axis = 2; axis < window.num_dimensions(); ++axis) {
    SlidingAxis& each = *(axes.end() - (window.num_dimensions() - axis));
    each.before -= window[axis].start() * each.stride;
  }
}

void Windows::crop(size_t axis, int64_t start, int64_t count, int64_t step) {
  shape[axis] = count;
  for (Elements& target : targets) {
    target.data += start * target.strides[axis];
    target.strides[axis] *= count > 1 ? step : 0;
  }
  if (axis == kImages) x.data += start * x.strides[kImages];
  if (axis >= kDepth) axes[axis - kDepth].before -= start * along(axis).stride;
}

Band::Band(Isa isa, const Windows& windows, const TensorShape& box, const Options& options)
    : isa_(isa), windows_(windows), options_(options), largest_(box), strides_(windows.x.strides) {
  if (can_read_in_place(box)) {
    for (size_t axis = kDepth; axis < kImageRank; ++axis) {
      const SlidingAxis& each = windows.along(axis);
      runs_[axis - kDepth] = {1, 0, 1, 0, windows.shape[axis] > 1 ? each.stride : 0, false};
    }
    return;
  }
  for (size_t axis = kDepth; axis < kImageRank; ++axis) {
    runs_[axis - kDepth] =
        runs_for(windows.along(axis), box[axis],
                 axis == kWidth && options.layout == Layout::kPlanes && options.lanes > 0);
  }
  lay_out(box);
  write_scalar(options.padding, options.type, padding_);
}

Band::Runs Band::runs_for(const SlidingAxis& axis, int64_t outputs, bool must_be_dense) {
  const Runs by_tap{axis.taps, axis.dilation, axis.stride, outputs, 1, true};
  // The inputs in order, or else sorted by their remainder of the stride.
  const int64_t parts = must_be_dense ? axis.stride : 1;
  const Runs all{
      parts, 1, parts, divide_up(axis.span(outputs), parts), outputs > 1 ? axis.stride / parts : 1,
      false};
  // Wide steps leave gaps that nothing reads.
  const auto size = [](const Runs& runs) {
    return static_cast<double>(runs.count) * static_cast<double>(runs.length);
  };
  return size(by_tap) < size(all) ? by_tap : all;
}

bool Band::can_read_in_place(const TensorShape& box) const {
  const Elements& x = windows_.x;
  if (x.type != options_.type) return false;
  for (size_t axis = kDepth; axis < kImageRank; ++axis) {
    const SlidingAxis& each = windows_.along(axis);
    // Offsets into any wider padding could overflow.
    const int64_t margin = options_.may_omit_padding ? each.input : 0;
    if (each.before > margin || each.span(windows_.shape[axis]) - each.before > each.input + margin)
      return false;
  }
  if (options_.lanes == 0) return true;
  const bool has_planes = options_.layout == Layout::kPlanes;
  const size_t inner = has_planes ? kWidth : kChannels;
  const int64_t shortest = ((windows_.shape[inner] - 1) % box[inner]) + 1;
  return x.strides[inner] == x.size() && (!has_planes || windows_.along(kWidth).stride == 1) &&
         shortest >= options_.lanes && !options_.overreads;
}

void Band::lay_out(const TensorShape& box) {
  const auto size = static_cast<int64_t>(data_size_from_type(options_.type));
  const bool has_planes = options_.layout == Layout::kPlanes;
  bytes_ = size;
  const auto add = [&](size_t axis) {
    strides_[axis] = bytes_;
    bytes_ *= axis < kDepth ? box[axis] : runs_[axis - kDepth].count * runs_[axis - kDepth].length;
  };
  // Runs start on cache lines, but not on the same few sets of L1.
  const auto align = [&] {
    if (bytes_ > kCacheLineBytes) bytes_ = round_up(bytes_, kCacheLineBytes);
    if (bytes_ % (8 * kCacheLineBytes) == 0) bytes_ += kCacheLineBytes;
  };
  if (!has_planes) {
    add(kChannels);
    align();
  }
  for (const size_t axis : {kWidth, kHeight, kDepth}) add(axis);
  if (has_planes) {
    align();
    add(kChannels);
  }
  add(kImages);
  bytes_ += kCacheLineBytes;  // For a last vector.
}

int64_t Band::tap_offset(size_t axis, int64_t tap) const {
  const Runs& runs = runs_[axis - kDepth];
  const int64_t distance = tap * windows_.along(axis).dilation;
  return strides_[axis] * (runs.is_by_tap
                               ? tap * runs.length
                               : (distance % runs.count * runs.length) + (distance / runs.count));
}

std::byte* Band::stage(const Box& box, std::byte* memory) const {
  if (bytes_ == 0) {
    Coordinates first = box.start;
    for (size_t axis = kDepth; axis < kImageRank; ++axis)
      first[axis] = (first[axis] * windows_.along(axis).stride) - windows_.along(axis).before;
    return windows_.x.address(first);
  }
  int64_t run[kMostSpatialAxes];
  for (run[0] = 0; run[0] < runs_[0].count && box.shape[kChannels] > 0; ++run[0]) {
    for (run[1] = 0; run[1] < runs_[1].count; ++run[1]) {
      for (run[2] = 0; run[2] < runs_[2].count; ++run[2]) stage_run(box, run, memory);
    }
  }
  return memory;
}

/// Along each axis in turn, fills what lies before and after the input, and keeps the rest.
void Band::stage_run(const Box& box, const int64_t* run, std::byte* memory) const {
  const Elements padding{padding_, options_.type, Strides::filled(kImageRank, 0)};
  Elements from = windows_.x;
  from.data = from.address({box.start[kImages], box.start[kChannels]});
  Elements to{memory, options_.type, strides_};
  TensorShape shape = box.shape;
  for (size_t axis = kDepth; axis < kImageRank; ++axis) {
    const Runs& runs = runs_[axis - kDepth];
    shape[axis] = runs.length - ((largest_[axis] - box.shape[axis]) * runs.output_step);
    to.data += run[axis - kDepth] * runs.length * strides_[axis];
  }
  for (size_t axis = kDepth; axis < kImageRank; ++axis) {
    const Runs& runs = runs_[axis - kDepth];
    const SlidingAxis& each = windows_.along(axis);
    const int64_t length = shape[axis];
    const int64_t first =
        (box.start[axis] * each.stride) - each.before + (run[axis - kDepth] * runs.spacing);
    const int64_t begin = count_below(0, first, runs.step, length);
    const int64_t end = count_below(each.input, first, runs.step, length);
    for (const auto& [start, stop] : {std::pair<int64_t, int64_t>{0, begin}, {end, length}}) {
      shape[axis] = stop - start;
      if (stop > start)
        convert(isa_, shape, padding, {to.data + (start * strides_[axis]), to.type, strides_});
    }
    if (begin == end) return;
    shape[axis] = end - begin;
    to.data += begin * strides_[axis];
    from.data += (first + (begin * runs.step)) * from.strides[axis];
    from.strides[axis] *= end - begin > 1 ? runs.step : 0;
  }
  convert(isa_, shape, from, to);
}

}  // namespace lanewise
