#include "kernels/sliding/channelwise.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/platform/system_limits.h"
#include "core/platform/thread_scratch.h"
#include "core/tensor/result_order.h"
#include "ukernels/sliding/sliding.h"

namespace lanewise {
namespace {

using Layout = Band::Layout;

/// Vectors lie across the channels of a pixel, or else along the rows of a plane.
class ChannelwiseLoop {
 public:
  ChannelwiseLoop(const Channelwise& job, const Windows& windows, const Epilogue& epilogue,
                  int64_t threads)
      : job_(job),
        windows_(windows),
        epilogue_(epilogue),
        kernels_(job.type == DataType::F64 ? ukernels::slidings_for(job.isa)->f64
                                           : ukernels::slidings_for(job.isa)->f32),
        size_(static_cast<int64_t>(data_size_from_type(job.type))),
        grid_(windows.shape) {
    const Strides& strides = windows.x.strides;
    const int64_t channels = windows.shape[kChannels];
    const int64_t width = windows.shape[kWidth];
    const bool x_has_planes = std::abs(strides[kChannels]) > std::abs(strides[kWidth]);
    has_planes_ = channels < kernels_.lanes ? width > channels
                                            : x_has_planes && 4 * width >= 3 * kernels_.lanes;
    options_ = {job.type, has_planes_ ? Layout::kPlanes : Layout::kPixels, kernels_.lanes,
                job.op == Channelwise::Op::kMaximum ? -HUGE_VAL : 0};
    options_.may_omit_padding = !has_planes_;
    const size_t inner = has_planes_ ? kWidth : kChannels;
    is_buffered_ = !epilogue.is_store() ||
                   (windows.shape[inner] > 1 && windows.targets[0].strides[inner] != size_);

    const auto fits = [&] {
      return box_bytes() <= static_cast<double>(level2_cache_bytes()) / 4 &&
             grid_.is_even_for(threads);
    };
    // Boxes that are copied each copy the rows between them, so they keep a few of their own.
    constexpr int64_t kFewRows = 4;
    const bool is_copied = has_planes_ || windows.x.type != job.type || strides[kChannels] != size_;
    grid_.shrink(kImages, 1, fits);
    if (x_has_planes) grid_.shrink(kChannels, has_planes_ ? 1 : kernels_.lanes, fits);
    grid_.shrink(kDepth, 1, fits);
    grid_.shrink(kHeight, is_copied ? kFewRows : 1, fits);
    if (!has_planes_) grid_.shrink(kChannels, kWidestVector, fits);
    grid_.shrink(kWidth, has_planes_ ? kRowWorthACall : 2 * kFewRows, fits);
  }

  int64_t task_count() const { return grid_.count(); }

  void run(int64_t begin, int64_t end) const {
    const TensorShape& largest = grid_.box;
    const Band band(job_.isa, windows_, largest, options_);
    const ThreadScratch input(band.bytes());
    const int64_t taps = windows_.tap_count();
    const int64_t width = windows_.along(kWidth).taps;
    const ThreadScratch lines(taps / width * sizeof(int64_t));
    const ThreadScratch offsets(width * sizeof(int64_t));
    for (int64_t tap = 0; tap < width; ++tap)
      offsets.as<int64_t>()[tap] = band.tap_offset(kWidth, tap);
    const int64_t pixels = largest[kDepth] * largest[kHeight] * largest[kWidth];
    const ThreadScratch sums(is_buffered_ ? largest[kImages] * largest[kChannels] * pixels * size_
                                          : 0);
    const bool is_mean = job_.op == Channelwise::Op::kMean;
    const bool is_weighted = job_.op == Channelwise::Op::kWeightedSum;
    const ThreadScratch factors((is_mean       ? pixels * size_
                                 : is_weighted ? (taps + 1) * weight_stride()
                                               : 0) +
                                kCacheLineBytes);

    ukernels::SlidingBlock block{};
    block.lines = taps / width;
    block.taps = width;
    block.line_offsets = lines.as<int64_t>();
    block.tap_offsets = offsets.as<int64_t>();
    list_lines(band, lines.as<int64_t>());
    epilogue_.set_clamp(block);
    Coordinates held = Coordinates::filled(kImageRank, -1);
    for (int64_t task = begin; task < end; ++task) {
      const Box box = grid_[task];
      if (is_weighted && box.start[kChannels] != held[kChannels])
        stage_weights(box, factors.data());
      if (is_mean && !std::equal(held.begin() + kDepth, held.end(), box.start.begin() + kDepth))
        size_ == 8 ? count_taps(box, factors.as<double>()) : count_taps(box, factors.as<float>());
      held = box.start;
      const Elements& first = windows_.targets[0];
      const Elements out = is_buffered_
                               ? Elements{sums.data(), job_.type, dense_strides(box.shape)}
                               : Elements{first.address(box.start), job_.type, first.strides};
      run_box(box, band, band.stage(box, input.data()), factors.data(), lines.as<int64_t>(), out,
              block);
      if (is_buffered_) epilogue_.run(box.start, box.shape, out, windows_.targets);
    }
  }

 private:
  /// Of the input that it reads, roughly.
  double box_bytes() const {
    auto bytes = static_cast<double>(grid_.box[kImages] * grid_.box[kChannels] * size_);
    for (size_t axis = kDepth; axis < kImageRank; ++axis) {
      const SlidingAxis& each = windows_.along(axis);
      bytes *= std::min(static_cast<double>(each.span(grid_.box[axis])),
                        static_cast<double>(each.taps) * static_cast<double>(grid_.box[axis]));
    }
    return bytes;
  }

  Strides dense_strides(const TensorShape& shape) const {
    return has_planes_
               ? strides_in_order(shape, {kWidth, kHeight, kDepth, kChannels, kImages}, size_)
               : strides_in_order(shape, {kChannels, kWidth, kHeight, kDepth, kImages}, size_);
  }

  int64_t weight_stride() const { return round_up(grid_.box[kChannels], kernels_.lanes) * size_; }

  /// A row of channels for each tap, and one of biases.
  void stage_weights(const Box& box, std::byte* to) const {
    const auto& [depth, height, width] = windows_.axes;
    const int64_t stride = weight_stride();
    const Coordinates first{0, box.start[kChannels]};
    const Strides strides{0, size_, height.taps * width.taps * stride, width.taps * stride, stride};
    convert(job_.isa, {1, box.shape[kChannels], depth.taps, height.taps, width.taps},
            {job_.weights.address(first), job_.weights.type, job_.weights.strides},
            {to, job_.type, strides});
    to += windows_.tap_count() * stride;
    std::memset(to, 0, stride);
    if (job_.bias.data == nullptr) return;
    convert(job_.isa, {1, box.shape[kChannels], 1, 1, 1},
            {job_.bias.address(first), job_.bias.type, job_.bias.strides},
            {to, job_.type, strides});
  }

  /// A divisor for each pixel.
  template <class T>
  void count_taps(const Box& box, T* divisors) const {
    const auto taps_at = [&](size_t axis, int64_t index) {
      const SlidingAxis& each = windows_.along(axis);
      const int64_t* counted = job_.counted_padding[axis - kDepth];
      const int64_t first = each.position(box.start[axis] + index, 0);
      if (first >= 0 && first + each.span(1) <= each.input) return each.taps;
      return count_below(each.input + counted[1], first, each.dilation, each.taps) -
             count_below(-counted[0], first, each.dilation, each.taps);
    };
    for (int64_t d = 0; d < box.shape[kDepth]; ++d) {
      for (int64_t h = 0; h < box.shape[kHeight]; ++h) {
        const int64_t rows = taps_at(kDepth, d) * taps_at(kHeight, h);
        for (int64_t w = 0; w < box.shape[kWidth]; ++w)
          *divisors++ = static_cast<T>(rows * taps_at(kWidth, w));
      }
    }
  }

  /// The offsets of a window's lines. If its output is given, those outside the input are marked.
  void list_lines(const Band& band, int64_t* lines, const int64_t* output = nullptr) const {
    const auto is_inside = [&](size_t axis, int64_t tap) {
      if (output == nullptr) return true;
      const int64_t position = windows_.along(axis).position(output[axis - kDepth], tap);
      return position >= 0 && position < windows_.along(axis).input;
    };
    for (int64_t d = 0; d < windows_.along(kDepth).taps; ++d) {
      for (int64_t h = 0; h < windows_.along(kHeight).taps; ++h)
        *lines++ = is_inside(kDepth, d) && is_inside(kHeight, h)
                       ? band.tap_offset(kDepth, d) + band.tap_offset(kHeight, h)
                       : ukernels::kPaddingLine;
    }
  }

  void run_box(const Box& box, const Band& band, const std::byte* x, std::byte* factors,
               int64_t* lines, const Elements& out, ukernels::SlidingBlock& block) const {
    const TensorShape& shape = box.shape;
    const bool omits_padding = options_.may_omit_padding && band.bytes() == 0;
    if (const SlidingAxis& width = windows_.along(kWidth); omits_padding)
      block.bounds = {width.position(box.start[kWidth], 0), width.stride, width.dilation,
                      width.input};
    const bool is_mean = job_.op == Channelwise::Op::kMean;
    const auto kernel = is_mean                                ? kernels_.mean
                        : job_.op == Channelwise::Op::kMaximum ? kernels_.maximum
                                                               : kernels_.weighted_sum;
    // A call takes the rows and columns, and this loop the third axis.
    const size_t rows = has_planes_ ? kHeight : kWidth;
    const size_t third = has_planes_ ? kChannels : kHeight;
    block.rows = shape[rows];
    block.cols = shape[has_planes_ ? kWidth : kChannels];
    block.x_stride = band.stride(rows);
    block.out_stride = out.strides[rows];
    const int64_t row_bytes = shape[kWidth] * size_;
    for (int64_t n = 0; n < shape[kImages]; ++n) {
      for (int64_t d = 0; d < shape[kDepth]; ++d) {
        for (int64_t i = 0; i < shape[third]; ++i) {
          block.x =
              x + (n * band.stride(kImages)) + (d * band.stride(kDepth)) + (i * band.stride(third));
          block.out = out.data + (n * out.strides[kImages]) + (d * out.strides[kDepth]) +
                      (i * out.strides[third]);
          const int64_t output[] = {box.start[kDepth] + d, box.start[kHeight] + i};
          if (omits_padding) list_lines(band, lines, output);
          if (is_mean) {
            std::byte* const plane = factors + (d * shape[kHeight] * row_bytes);
            block.factors = has_planes_ ? ukernels::Matrix{plane, row_bytes, size_}
                                        : ukernels::Matrix{plane + (i * row_bytes), size_, 0};
          } else if (job_.op == Channelwise::Op::kWeightedSum) {
            block.factors = {factors + (has_planes_ ? i * size_ : 0), weight_stride(),
                             has_planes_ ? 0 : size_};
          }
          kernel(block);
        }
      }
    }
  }

  const Channelwise& job_;
  const Windows& windows_;
  const Epilogue& epilogue_;
  const ukernels::SlidingKernels& kernels_;
  int64_t size_;
  bool has_planes_;
  bool is_buffered_;
  Band::Options options_;
  BoxGrid grid_;
};

}  // namespace

void Channelwise::run(const Windows& windows, const Epilogue& epilogue, const KernelCall& call,
                      const Cost& cost) const {
  const ChannelwiseLoop loop(*this, windows, epilogue, threads_for(call, cost));
  share_tasks(call, cost, loop.task_count(),
              [&loop](int64_t begin, int64_t end) { loop.run(begin, end); });
}

}  // namespace lanewise
