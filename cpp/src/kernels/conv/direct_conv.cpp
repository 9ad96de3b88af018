#include "kernels/conv/direct_conv.h"

#include <algorithm>

#include "core/platform/system_limits.h"

namespace lanewise {
namespace {

constexpr size_t kPixelAxes[] = {kImages, kDepth, kHeight, kWidth};

int64_t pixels_in(const TensorShape& shape) {
  return shape[kImages] * shape[kDepth] * shape[kHeight] * shape[kWidth];
}

/// From one pixel of a box to the next in C order, if they are evenly spaced.
std::optional<int64_t> pixel_stride(const TensorShape& shape, const Strides& strides) {
  int64_t stride = 0;
  int64_t count = 1;
  for (const size_t axis : {kWidth, kHeight, kDepth, kImages}) {
    if (shape[axis] == 1) continue;
    if (count == 1) stride = strides[axis];
    if (strides[axis] != count * stride) return std::nullopt;
    count *= shape[axis];
  }
  return stride;
}

/// Its tasks are, for each group and each block of its filters, the boxes of pixels; or the
/// reverse.
class DirectConv {
 public:
  DirectConv(const Windows& windows, const Filters& filters, const GemmMethod& method,
             const Epilogue& epilogue, int64_t threads)
      : windows_(windows),
        filters_(filters),
        method_(method),
        epilogue_(epilogue),
        grid_(windows.shape),
        first_group_(filters.first_channel / filters.group_outputs),
        groups_(divide_up(filters.first_channel + windows.shape[kChannels], filters.group_outputs) -
                first_group_) {
    grid_.whole[kChannels] = grid_.box[kChannels] = 1;
    const int64_t rows = pixels_in(windows.shape);
    const int64_t cols = std::min(filters.group_outputs, windows.shape[kChannels]);
    // Threads that share out the pixels each read all the weights, but from layer to layer they
    // keep their part of an image in their own caches.
    constexpr int64_t kWeightsPerInput = 4;
    is_by_box_ = filters.packed != nullptr && groups_ == 1 && threads > 1 &&
                 rows >= 4 * method.kernels->tile_rows * threads &&
                 method.depth * cols / kWeightsPerInput / rows < filters.group_inputs + cols;
    blocks_ = method.blocks_for(rows, cols, groups_, is_by_box_ ? 1 : threads,
                                filters.packed != nullptr, true);
    col_blocks_ = divide_up(cols, blocks_.cols);
    const Strides& strides = windows.x.strides;
    const bool has_planes =
        filters.group_inputs == 1 || std::abs(strides[kChannels]) > std::abs(strides[kWidth]);
    options_ = {method.type, has_planes ? Band::Layout::kPlanes : Band::Layout::kPixels, 0,
                windows.padding};

    const auto fits = [&] {
      // Wide strides make the input of a few pixels large.
      double reach = 1;
      for (const SlidingAxis& axis : windows.axes)
        reach *= static_cast<double>(std::min(axis.stride, axis.taps));
      const int64_t pixels = pixels_in(grid_.box);
      return pixels <= blocks_.rows && (!is_by_box_ || grid_.is_even_for(threads)) &&
             reach * static_cast<double>(pixels * filters.group_inputs * method.size) <=
                 static_cast<double>(level2_cache_bytes());
    };
    for (const size_t axis : kPixelAxes) grid_.shrink(axis, 1, fits);
    blocks_.rows = pixels_in(grid_.box);
  }

  int64_t task_count() const { return groups_ * col_blocks_ * grid_.count(); }

  void run(int64_t begin, int64_t end) const {
    TensorShape largest = grid_.box;
    largest[kChannels] = filters_.group_inputs;
    const Band band(method_.isa, windows_, largest, options_);
    const ThreadScratch input(band.bytes());
    const ThreadScratch offsets(method_.depth * sizeof(int64_t));
    list_offsets(band, offsets.as<int64_t>());
    const ThreadScratch rows(blocks_.rows * sizeof(int64_t));
    const int64_t pitch = round_up(blocks_.cols * method_.size,
                                   blocks_.cols >= method_.kernels->lanes ? kCacheLineBytes : 1);
    const ThreadScratch sums(blocks_.rows * pitch);
    Gemm gemm(method_, blocks_);

    const int64_t boxes = grid_.count();
    TensorShape listed = TensorShape::filled(kImageRank, 0);
    Coordinates staged;
    std::byte* x = sums.data();
    for (int64_t task = begin; task < end; ++task) {
      const int64_t group = first_group_ + (task / boxes / col_blocks_);
      const int64_t group_start = group * filters_.group_outputs;
      const int64_t channel = std::max(group_start, filters_.first_channel) +
                              ((is_by_box_ ? task : task / boxes) % col_blocks_ * blocks_.cols);
      const int64_t stop = std::min(group_start + filters_.group_outputs,
                                    filters_.first_channel + windows_.shape[kChannels]);
      const int64_t cols = std::min(blocks_.cols, stop - channel);
      if (cols <= 0) continue;

      Box box = grid_[(is_by_box_ ? task / col_blocks_ : task) % boxes];
      box.start[kChannels] = group * filters_.group_inputs;
      box.shape[kChannels] = filters_.group_inputs;
      if (listed != box.shape) list_rows(band, box.shape, rows.as<int64_t>());
      listed = box.shape;
      if (method_.depth > 0 && staged != box.start) x = band.stage(box, input.data());
      staged = box.start;
      const GemmLeft a{x, method_.type, 0, 0, rows.as<int64_t>(), offsets.as<int64_t>()};
      GemmRight b = filters_.matrix_of(group, windows_.axes);
      b.packed_cols = filters_.group_outputs;
      if (filters_.packed != nullptr)
        b.packed = filters_.packed + (group * method_.packed_bytes(b.packed_cols));

      box.start[kChannels] = channel - filters_.first_channel;
      box.shape[kChannels] = cols;
      ukernels::GemmOutput out{sums.data(), pitch, false, filters_.biases_from(channel)};
      const DataType bias_type = out.bias.data != nullptr ? filters_.bias.type : method_.type;
      epilogue_.set_clamp(out);
      const auto block_of = [&](size_t operand) -> ukernels::Matrix {
        const Elements& target = windows_.targets[operand];
        const std::optional<int64_t> stride = pixel_stride(box.shape, target.strides);
        if (!stride) return {};
        return {target.address(box.start), *stride, target.strides[kChannels]};
      };
      const bool is_finished = finish_in_registers(epilogue_, method_.size, block_of, out);
      gemm.multiply(a, pixels_in(box.shape), b, channel - group_start, cols, out, bias_type);
      if (is_finished) continue;
      const int64_t row_bytes = box.shape[kWidth] * pitch;
      const int64_t plane_bytes = box.shape[kHeight] * row_bytes;
      epilogue_.run(
          box.start, box.shape,
          {sums.data(),
           method_.type,
           {box.shape[kDepth] * plane_bytes, method_.size, plane_bytes, row_bytes, pitch}},
          windows_.targets);
    }
  }

 private:
  /// Each axis repeats the offsets of those inside it.
  void list_offsets(const Band& band, int64_t* offsets) const {
    if (method_.depth == 0) return;
    int64_t count = 1;
    offsets[0] = 0;
    for (const size_t axis : filters_.depth_axes) {
      const int64_t extent = filters_.extent_along(axis, windows_.axes);
      for (int64_t index = 1; index < extent; ++index) {
        const int64_t offset =
            axis == kChannels ? index * band.stride(kChannels) : band.tap_offset(axis, index);
        for (int64_t inner = 0; inner < count; ++inner)
          offsets[(index * count) + inner] = offsets[inner] + offset;
      }
      count *= extent;
    }
  }

  static void list_rows(const Band& band, const TensorShape& shape, int64_t* rows) {
    for (int64_t n = 0; n < shape[kImages]; ++n) {
      for (int64_t d = 0; d < shape[kDepth]; ++d) {
        for (int64_t h = 0; h < shape[kHeight]; ++h) {
          const int64_t first =
              (n * band.stride(kImages)) + (d * band.stride(kDepth)) + (h * band.stride(kHeight));
          for (int64_t w = 0; w < shape[kWidth]; ++w) *rows++ = first + (w * band.stride(kWidth));
        }
      }
    }
  }

  const Windows& windows_;
  const Filters& filters_;
  const GemmMethod& method_;
  const Epilogue& epilogue_;
  BoxGrid grid_;
  int64_t first_group_;
  int64_t groups_;

  /// Whether each box meets all the filters before the next one does.
  bool is_by_box_;
  GemmBlocks blocks_;
  int64_t col_blocks_;
  Band::Options options_;
};

}  // namespace

void convolve_directly(const Windows& windows, const Filters& filters, const GemmMethod& method,
                       const Epilogue& epilogue, const KernelCall& call, const Cost& cost) {
  const DirectConv conv(windows, filters, method, epilogue, threads_for(call, cost));
  share_tasks(call, cost, conv.task_count(),
              [&conv](int64_t begin, int64_t end) { conv.run(begin, end); });
}

}  // namespace lanewise
