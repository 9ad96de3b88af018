#include "kernels/conv/winograd_conv.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/platform/system_limits.h"
#include "kernels/conv/direct_conv.h"
#include "ukernels/conv/winograd.h"

namespace lanewise {
namespace {

constexpr int64_t kSize = sizeof(float);

const ukernels::WinogradKernels& kernels_for(Isa isa, int64_t side) {
  return side == 4 ? ukernels::winograds_for(isa)->f4 : ukernels::winograds_for(isa)->f2;
}

}  // namespace

std::optional<WinogradConv> WinogradConv::choose(Isa isa, const SlidingAxes& axes, int64_t images,
                                                 int64_t inputs, int64_t outputs) {
  const auto suits = [](const SlidingAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  // Beyond this the transformed weights would be huge.
  constexpr int64_t kMostChannels = 4096;
  if (axes[0].input != 1 || axes[0].output != 1 || axes[0].taps != 1 || axes[0].before != 0 ||
      !suits(axes[1]) || !suits(axes[2]) || inputs == 0 ||
      std::max(inputs, outputs) > kMostChannels)
    return std::nullopt;
  WinogradConv best;
  best.method_ = GemmMethod(isa, DataType::F32, inputs);
  best.outputs_ = outputs;
  // Times are in multiplications of one vector. A vector of weights that has left the caches takes
  // as long as many, and a transform as long as a few for each point and channel.
  const double per_weight = 0.75 * best.method_.kernels->lanes;
  constexpr double kPerTransform = 10;
  const auto time_for = [&](int64_t side) {
    const auto tiles = static_cast<double>(images * divide_up(axes[1].output, side) *
                                           divide_up(axes[2].output, side));
    const auto products = static_cast<double>(inputs * outputs) * std::max(tiles, per_weight);
    const double transforms =
        side > 1 ? kPerTransform * tiles *
                       static_cast<double>(round_up(inputs, best.method_.kernels->lanes) + outputs)
                 : 0;
    return static_cast<double>((side + 2) * (side + 2)) * (products + transforms);
  };
  best.side_ = time_for(4) < time_for(2) ? 4 : 2;
  return time_for(best.side_) < time_for(1) ? std::optional(best) : std::nullopt;
}

void WinogradConv::pack(const Filters& filters, std::byte* to) const {
  const int64_t width = method_.kernels->tile_cols;
  const ukernels::WinogradKernels& kernels = kernels_for(method_.isa, side_);
  const Elements& weights = filters.weights;
  std::vector<float> taps(method_.depth_block * 9 * kWidestVector);
  for (int64_t k = 0; k < method_.depth; k += method_.depth_block) {
    const int64_t depth = std::min(method_.depth_block, method_.depth - k);
    for (int64_t col = 0; col < outputs_; col += width) {
      const int64_t cols = std::min(width, outputs_ - col);
      constexpr int64_t kRow = kWidestVector * kSize;
      convert(method_.isa, {cols, depth, 1, 3, 3},
              {weights.address({col, k}), weights.type, weights.strides},
              {reinterpret_cast<std::byte*>(taps.data()),
               DataType::F32,
               {kSize, 9 * kRow, 0, 3 * kRow, kRow}});
      std::byte* const panel = to + offset_of(col, 0) + (k * width * kSize);
      for (int64_t row = 0; row < depth; ++row)
        kernels.transform_filters({cols,
                                   reinterpret_cast<std::byte*>(&taps[row * 9 * kWidestVector]),
                                   3 * kRow, kRow, panel + (row * width * kSize), point_bytes()});
    }
  }
}

/// Its tasks are, for each box of tiles, the panels of filters.
class WinogradConv::Loop {
 public:
  Loop(const WinogradConv& conv, const Windows& windows, const Coordinates& corner,
       const Filters& filters, const GemmMethod& direct, const Epilogue& epilogue, int64_t threads)
      : conv_(conv),
        windows_(windows),
        filters_(filters),
        direct_(direct),
        epilogue_(epilogue),
        kernels_(kernels_for(direct.isa, conv.side_)),
        skipped_{0, 0, 0, corner[0] % conv.side_, corner[1] % conv.side_},
        tiles_(windows),
        grid_({}) {
    // Tiles are themselves windows, with a stride of their side.
    for (const size_t axis : {kHeight, kWidth}) {
      SlidingAxis& each = tiles_.axes[axis - kDepth];
      each.before += skipped_[axis];
      each.stride = conv.side_;
      each.taps = conv.side_ + 2;
      tiles_.shape[axis] = divide_up(skipped_[axis] + windows.shape[axis], conv.side_);
    }
    tiles_.shape[kChannels] = conv.method_.depth;
    grid_ = BoxGrid(tiles_.shape);
    const int64_t channels = windows.shape[kChannels];
    const int64_t width = conv.method_.kernels->tile_cols;
    cols_ = std::min(channels, width);
    skipped_[kChannels] = filters.first_channel % width;
    col_blocks_ = divide_up(skipped_[kChannels] + channels, width);
    // Fewer tiles than this would wait for the weights, however well their own points fit L2.
    constexpr int64_t kFewTiles = 64;
    const int64_t most =
        std::max(kFewTiles,
                 level2_cache_bytes() / 2 / (conv.points() * (conv.method_.depth + cols_) * kSize));
    const bool can_share_filters = col_blocks_ % threads == 0;
    const auto fits = [&] {
      return tile_count(grid_.box) <= most && (can_share_filters || grid_.is_even_for(threads));
    };
    for (const size_t axis : {kImages, kHeight, kWidth}) grid_.shrink(axis, 1, fits);
  }

  int64_t task_count() const { return grid_.count() * col_blocks_; }

  void run(int64_t begin, int64_t end) const {
    const GemmMethod& method = conv_.method_;
    const int64_t width = method.kernels->tile_cols;
    const int64_t most = tile_count(grid_.box);
    Band::Options options{DataType::F32, Band::Layout::kPixels, method.kernels->lanes};
    options.overreads = method.depth % method.kernels->lanes != 0;
    options.may_omit_padding = true;
    const Band band(method.isa, tiles_, grid_.box, options);
    const Points inputs(conv_.points(), most, method.depth);
    const Points sums(conv_.points(), most, cols_);
    // The input is transformed before any result is, so the two take turns.
    const ThreadScratch pixels(
        std::max(band.bytes(), most * conv_.side_ * conv_.side_ * sums.tile_stride));
    Gemm gemm(method, {most, cols_});
    for (int64_t task = begin; task < end; ++task) {
      const Box box = grid_[task / col_blocks_];
      if (task == begin || task % col_blocks_ == 0)
        transform_inputs(band, band.stage(box, pixels.data()), box, inputs);
      const int64_t start = (task % col_blocks_ * width) - skipped_[kChannels];
      const int64_t col = std::max<int64_t>(start, 0);
      const int64_t cols = std::min(start + width, windows_.shape[kChannels]) - col;
      GemmRight weights{nullptr, DataType::F32, 0};
      weights.packed_cols = width;
      for (int64_t point = 0; point < conv_.points(); ++point) {
        weights.packed = filters_.packed + conv_.offset_of(filters_.first_channel + col, point);
        gemm.multiply({inputs.at(point, 0), DataType::F32, inputs.tile_stride, kSize},
                      tile_count(box.shape), weights, col - start, cols,
                      {sums.at(point, 0), sums.tile_stride}, DataType::F32);
      }
      transform_outputs(box, col, cols, sums, pixels.data());
    }
  }

 private:
  /// For each point, a matrix with a row of channels for each tile.
  struct Points {
    Points(int64_t points, int64_t tiles, int64_t channels)
        : tile_stride(round_up(channels * kSize, kCacheLineBytes)),
          // An odd number of cache lines, so that the points of a tile do not share a set of L1.
          point_stride((tiles * tile_stride) | kCacheLineBytes),
          memory(points * point_stride) {}
    std::byte* at(int64_t point, int64_t tile) const {
      return memory.data() + (point * point_stride) + (tile * tile_stride);
    }

    int64_t tile_stride;
    int64_t point_stride;
    ThreadScratch memory;
  };

  static int64_t tile_count(const TensorShape& shape) {
    return shape[kImages] * shape[kHeight] * shape[kWidth];
  }

  template <class Visit>
  static void for_each_tile(const TensorShape& shape, Visit visit) {
    int64_t tile = 0;
    for (int64_t n = 0; n < shape[kImages]; ++n) {
      for (int64_t h = 0; h < shape[kHeight]; ++h) {
        for (int64_t w = 0; w < shape[kWidth]; ++w) visit(tile++, n, h, w);
      }
    }
  }

  void transform_inputs(const Band& band, std::byte* x, const Box& box,
                        const Points& inputs) const {
    const TensorShape& shape = box.shape;
    const auto bits_inside = [&](size_t axis, int64_t tile) {
      const SlidingAxis& each = tiles_.along(axis);
      const int64_t first = each.position(box.start[axis] + tile, 0);
      return (1U << count_below(each.input, first, 1, each.taps)) -
             (1U << count_below(0, first, 1, each.taps));
    };
    ukernels::WinogradTile job{shape[kChannels],           nullptr, band.tap_offset(kHeight, 1),
                               band.tap_offset(kWidth, 1), nullptr, inputs.point_stride};
    for_each_tile(shape, [&](int64_t tile, int64_t n, int64_t h, int64_t w) {
      job.pixels =
          x + (n * band.stride(kImages)) + (h * band.stride(kHeight)) + (w * band.stride(kWidth));
      job.points = inputs.at(0, tile);
      job.rows = bits_inside(kHeight, h);
      job.cols = bits_inside(kWidth, w);
      kernels_.transform_input(job);
    });
  }

  /// The outputs of some tiles that are among the windows.
  Box outputs_of(const Box& tiles, int64_t col, int64_t cols) const {
    Box box = tiles;
    box.start[kChannels] = col;
    box.shape[kChannels] = cols;
    for (const size_t axis : {kHeight, kWidth}) {
      const int64_t start = (tiles.start[axis] * conv_.side_) - skipped_[axis];
      box.start[axis] = std::max<int64_t>(start, 0);
      box.shape[axis] = std::min(start + (tiles.shape[axis] * conv_.side_), windows_.shape[axis]) -
                        box.start[axis];
    }
    return box;
  }

  void transform_outputs(const Box& tiles, int64_t col, int64_t cols, const Points& sums,
                         std::byte* buffer) const {
    const int64_t side = conv_.side_;
    const ThreadScratch biases(sums.tile_stride);
    std::memset(biases.data(), 0, sums.tile_stride);
    if (const ukernels::Matrix bias = filters_.biases_from(filters_.first_channel + col);
        bias.data != nullptr)
      convert(direct_.isa, {cols}, {bias.data, filters_.bias.type, {bias.col_stride}},
              {biases.data(), DataType::F32, {kSize}});
    ukernels::GemmOutput bounds{};
    epilogue_.set_clamp(bounds);

    const Box box = outputs_of(tiles, col, cols);
    const Elements& target = windows_.targets[0];
    const bool is_direct = epilogue_.is_store() && target.strides[kChannels] == kSize &&
                           box.shape[kHeight] == tiles.shape[kHeight] * side &&
                           box.shape[kWidth] == tiles.shape[kWidth] * side;
    const int64_t row_bytes = tiles.shape[kWidth] * side * sums.tile_stride;
    Elements out = is_direct ? Elements{target.address(box.start), DataType::F32, target.strides}
                             : Elements{buffer,
                                        DataType::F32,
                                        {tiles.shape[kHeight] * side * row_bytes, kSize, 0,
                                         row_bytes, sums.tile_stride}};
    ukernels::WinogradTile job{cols,    nullptr,          out.strides[kHeight], out.strides[kWidth],
                               nullptr, sums.point_stride};
    bool has_failed = false;
    for_each_tile(tiles.shape, [&](int64_t tile, int64_t n, int64_t h, int64_t w) {
      job.pixels = out.data + (n * out.strides[kImages]) +
                   (side * ((h * job.row_stride) + (w * job.col_stride)));
      job.points = sums.at(0, tile);
      has_failed |= kernels_.transform_output(job, biases.data(), static_cast<float>(bounds.low),
                                              static_cast<float>(bounds.high));
    });
    for (const size_t axis : {kHeight, kWidth})
      out.data += tiles.start[axis] == 0 ? skipped_[axis] * out.strides[axis] : 0;
    if (!is_direct) epilogue_.run(box.start, box.shape, out, windows_.targets);
    if (has_failed) repair(tiles, col, cols, sums);
  }

  /// A tile spreads NaN and infinity to outputs whose windows do not hold them.
  [[gnu::cold, gnu::noinline]] void repair(const Box& tiles, int64_t col, int64_t cols,
                                           const Points& sums) const {
    for_each_tile(tiles.shape, [&](int64_t tile, int64_t n, int64_t h, int64_t w) {
      const Box one{
          {tiles.start[kImages] + n, 0, 0, tiles.start[kHeight] + h, tiles.start[kWidth] + w},
          TensorShape::filled(kImageRank, 1)};
      const auto* const checks = reinterpret_cast<const float*>(sums.at(0, tile));
      const auto is_bad = [](float check) { return std::isnan(check); };
      for (const float* first = checks;
           (first = std::find_if(first, checks + cols, is_bad)) != checks + cols;) {
        const float* const last = std::find_if_not(first, checks + cols, is_bad);
        const Box box = outputs_of(one, col + (first - checks), last - first);
        Windows part = windows_;
        for (size_t axis = 0; axis < kImageRank; ++axis)
          part.crop(axis, box.start[axis], box.shape[axis]);
        Filters filters = filters_;
        filters.first_channel += box.start[kChannels];
        filters.packed = nullptr;
        convolve_directly(part, filters, direct_, epilogue_, {}, {});
        first = last;
      }
    });
  }

  const WinogradConv& conv_;
  const Windows& windows_;
  const Filters& filters_;
  const GemmMethod& direct_;
  const Epilogue& epilogue_;
  const ukernels::WinogradKernels& kernels_;
  /// The outputs of the first tiles and the first panel that come before the windows.
  Coordinates skipped_;
  Windows tiles_;
  BoxGrid grid_;
  int64_t cols_;
  int64_t col_blocks_;
};

void WinogradConv::run(const Windows& windows, const Coordinates& corner, const Filters& filters,
                       const GemmMethod& direct, const Epilogue& epilogue, const KernelCall& call,
                       const Cost& cost) const {
  const Loop loop(*this, windows, corner, filters, direct, epilogue, threads_for(call, cost));
  share_tasks(call, cost, loop.task_count(),
              [&loop](int64_t begin, int64_t end) { loop.run(begin, end); });
}

}  // namespace lanewise
