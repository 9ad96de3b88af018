#include "kernels/resize/resize_passes.h"

#include <algorithm>
#include <utility>

#include "core/platform/system_limits.h"
#include "core/platform/thread_scratch.h"
#include "core/tensor/result_order.h"
#include "kernels/common/box_grid.h"
#include "ukernels/take/take.h"

namespace lanewise {
namespace {

using Order = PerAxis<size_t>;

// Shorter rows than this fill no wide vector, and are transposed into longer ones.
constexpr int64_t kShortestRow = 16;

/// If the axes inside one make short rows, and those outside it longer ones, makes those innermost.
bool lengthen_rows(Order& order, const TensorShape& shape, size_t axis) {
  size_t* const place = std::find(order.begin(), order.end(), axis);
  int64_t counts[] = {1, 1};
  for (const size_t& each : order) counts[&each > place ? 1 : 0] *= each == axis ? 1 : shape[each];
  if (counts[0] >= kShortestRow || counts[0] >= counts[1]) return false;
  std::rotate(order.begin(), place + 1, order.end());
  return true;
}

/// Every pass blends whole rows, so that no vector is gathered.
class BlendLoop {
 public:
  BlendLoop(const Resampling& job, DataType sums, const Epilogue& epilogue, int64_t threads)
      : job_(job),
        type_(sums),
        size_(static_cast<int64_t>(data_size_from_type(sums))),
        epilogue_(epilogue),
        order_(axes_by_stride(job.x.strides)),
        grid_(job.shape) {
    Order order = order_;
    const bool is_readable = job.x.type == sums || job.x.type == DataType::U8;
    reads_in_place_ = is_readable && job.x.strides[order_[0]] == job.x.size() &&
                      !lengthen_rows(order, shape_before(0), job.passes[0].axis);

    has_pixels_ = reads_in_place_ && suits_pixels();
    for (size_t level = 3; level < order_.size() && has_pixels_; ++level)
      grid_.box[order_[level]] = 1;

    // The last pass needs rows along the other axes, and a transposition whole vectors of them.
    TensorShape least = TensorShape::filled(order_.size(), 1);
    const size_t last = job.passes.back().axis;
    least[last] = kWidestVector;
    for (const size_t axis : order_) {
      if (axis == last) continue;
      least[axis] = kShortestRow;
      if (job.shape[axis] >= kShortestRow) break;
    }
    const auto fits = [&] {
      return buffer_bytes() <= level2_cache_bytes() / 2 && grid_.is_even_for(threads);
    };
    for (size_t level = order_.size(); level-- > 0;) {
      const size_t axis = order_[level];
      grid_.shrink(axis, least[axis], fits);
    }
  }

  int64_t task_count() const { return grid_.count(); }

  void run(int64_t begin, int64_t end) const {
    const ThreadScratch first(buffer_bytes());
    const ThreadScratch second(buffer_bytes());
    // Boxes side by side come in turn, so the last pass keeps a table for each of some.
    constexpr int64_t kMostKept = 8;
    const size_t passes = job_.passes.size();
    const size_t last = job_.passes.back().axis;
    const int64_t kept = std::min(kMostKept, divide_up(job_.shape[last], grid_.box[last]));
    InlineVector<Table, 2 + kMostKept> tables;
    int64_t bytes = 0;
    while (tables.size() < passes - 1 + kept) {
      const auto& [axis, filter] = job_.passes[std::min(tables.size(), passes - 1)];
      tables.push_back({bytes, filter.reach(1) * size_});
      bytes += round_up(
          grid_.box[axis] * (int64_t{sizeof(ukernels::Footprint)} + tables.back().weight_stride),
          kCacheLineBytes);
    }
    const ThreadScratch memory(bytes);

    for (int64_t task = begin; task < end; ++task) {
      const Box box = grid_[task];
      Box source = box;
      const auto table = [&](size_t pass) -> Table& {
        return tables[pass + (pass + 1 == passes ? box.start[last] / grid_.box[last] % kept : 0)];
      };
      for (size_t i = 0; i < passes; ++i) {
        const size_t axis = job_.passes[i].axis;
        fill(table(i), job_.passes[i], box, memory.data());
        source.start[axis] = table(i).first_input;
        source.shape[axis] = table(i).inputs;
      }
      Elements current{job_.x.address(source.start), job_.x.type, job_.x.strides};
      Order order = order_;
      const auto next = [&] {
        return Elements{current.data == first.data() ? second.data() : first.data(), type_,
                        strides_in_order(source.shape, order, size_)};
      };
      if (has_pixels_) {
        blend_pixels(table(0), table(1), memory.data(), box, current, first.data());
        continue;
      }
      for (size_t i = 0; i < passes; ++i) {
        const size_t axis = job_.passes[i].axis;
        const bool is_ready = i == 0 && reads_in_place_;
        if (!is_ready && (lengthen_rows(order, source.shape, axis) || i == 0)) {
          const Elements from = std::exchange(current, next());
          convert(job_.isa, source.shape, from, current);
        }
        source.shape[axis] = box.shape[axis];
        const Elements from = std::exchange(current, next());
        blend(table(i), memory.data(), source.shape, axis, from, current);
      }
      epilogue_.run(box.start, box.shape, current, job_.targets);
    }
  }

 private:
  /// The footprints of some outputs of a pass, and then their weights.
  struct Table {
    int64_t offset;
    int64_t weight_stride;
    int64_t first_output = -1;
    int64_t first_input = 0;
    int64_t inputs = 0;
  };

  /// Whether the last pass shrinks so far that most of its inputs go unread.
  bool is_sparse() const {
    const auto& [axis, filter] = job_.passes.back();
    return filter.reach(job_.shape[axis]) > filter.reach(1) * job_.shape[axis];
  }

  /// Whether it resamples the rows and the pixels of an image of a few channels.
  bool suits_pixels() const {
    if (type_ != DataType::F32 || job_.passes.size() != 2 || order_.size() < 3) return false;
    const int64_t channels = job_.shape[order_[0]];
    const int64_t gap = job_.x.strides[order_[1]] - (channels * job_.x.size());
    return job_.passes[0].axis == order_[2] && job_.passes[1].axis == order_[1] && channels >= 2 &&
           channels <= 4 && (gap == 0 || (gap > 0 && is_sparse()));
  }

  /// At most, for a box.
  TensorShape shape_before(size_t pass) const {
    TensorShape shape = grid_.box;
    for (; pass < job_.passes.size(); ++pass) {
      const auto& [axis, filter] = job_.passes[pass];
      shape[axis] = filter.reach(shape[axis]);
    }
    return shape;
  }

  int64_t buffer_bytes() const {
    double most = 0;
    for (size_t pass = reads_in_place_ ? 1 : 0; pass <= job_.passes.size(); ++pass) {
      double count = 1;
      for (const int64_t extent : shape_before(pass)) count *= static_cast<double>(extent);
      most = std::max(most, count);
    }
    return (static_cast<int64_t>(std::min(most, 0x1p58)) * size_) + kCacheLineBytes;
  }

  void fill(Table& table, const Resampling::Pass& pass, const Box& box, std::byte* memory) const {
    if (std::exchange(table.first_output, box.start[pass.axis]) == box.start[pass.axis]) return;
    const int64_t count = box.shape[pass.axis];
    auto* const footprints = reinterpret_cast<ukernels::Footprint*>(memory + table.offset);
    auto* weights = reinterpret_cast<std::byte*>(footprints + count);
    for (int64_t i = 0; i < count; ++i, weights += table.weight_stride) {
      const int64_t output = job_.start[pass.axis] + table.first_output + i;
      footprints[i] = size_ == 8 ? pass.filter.weigh(output, reinterpret_cast<double*>(weights))
                                 : pass.filter.weigh(output, reinterpret_cast<float*>(weights));
      if (i == 0) table.first_input = footprints[0].first;
      footprints[i].first -= table.first_input;
    }
    table.inputs = footprints[count - 1].first + footprints[count - 1].count;
  }

  static ukernels::BlendRows job_for(const Table& table, const std::byte* memory,
                                     const TensorShape& shape, size_t axis, const Elements& from,
                                     const Elements& to) {
    const auto* const footprints =
        reinterpret_cast<const ukernels::Footprint*>(memory + table.offset);
    const auto* const weights = reinterpret_cast<const std::byte*>(footprints + shape[axis]);
    return {shape[axis],        1,       footprints,      weights, table.weight_stride, from.data,
            from.strides[axis], to.data, to.strides[axis]};
  }

  void blend_pixels(const Table& down, const Table& across, const std::byte* memory, const Box& box,
                    const Elements& from, std::byte* buffer) const {
    using ukernels::BlendPixels;
    const Elements& target = job_.targets[0];
    const Elements out{target.address(box.start), target.type, target.strides};
    const int64_t channels = box.shape[order_[0]];
    const bool is_dense =
        out.strides[order_[0]] == out.size() && out.strides[order_[1]] == channels * out.size();
    const Elements to =
        is_dense ? out
                 : Elements{buffer, out.type, strides_in_order(box.shape, order_, out.size())};
    // An odd number of cache lines, so that rows do not share a set of L1.
    const auto pitch_for = [&](int64_t pixels) {
      return round_up((pixels + 1) * channels * size_, kCacheLineBytes) | kCacheLineBytes;
    };
    const int64_t pitch = is_sparse() ? 0 : pitch_for(across.inputs);
    const int64_t result_pitch = pitch_for(box.shape[order_[1]]);
    const ThreadScratch halfway(BlendPixels::kScratchRows * pitch);
    const ThreadScratch results(BlendPixels::kScratchRows * result_pitch);
    BlendPixels both{job_for(down, memory, box.shape, order_[2], from, to),
                     job_for(across, memory, box.shape, order_[1], from, to),
                     results.data(),
                     result_pitch,
                     halfway.data(),
                     pitch};
    both.rows.cols = across.inputs;
    both.pixels.cols = channels;
    both.pixels.to_stride = channels * size_;
    const ukernels::ResizeTable& kernels = *ukernels::resizes_for(job_.isa);
    (from.type == DataType::U8 ? kernels.u8_pixels : kernels.f32_pixels)(both);
    if (!is_dense) convert(job_.isa, box.shape, to, out);
  }

  void blend(const Table& table, const std::byte* memory, TensorShape shape, size_t axis,
             const Elements& from, const Elements& to) const {
    const ukernels::ResizeTable& kernels = *ukernels::resizes_for(job_.isa);
    const auto kernel = from.type == DataType::U8 ? kernels.u8_to_f32
                        : size_ == 8              ? kernels.f64
                                                  : kernels.f32;
    ukernels::BlendRows job = job_for(table, memory, shape, axis, from, to);
    shape[axis] = 1;
    const LoopPlan plan(shape, {nullptr, to.size(), to.strides},
                        {nullptr, from.size(), from.strides});
    if (plan.col_stride(0) == to.size() && plan.col_stride(1) == from.size())
      job.cols = plan.cols();
    std::byte* const origins[] = {to.data, from.data};
    plan.for_each_tile(origins, [&](std::byte* const* corners) {
      for (int64_t row = 0; row < plan.rows(); ++row) {
        for (int64_t col = 0; col < plan.cols(); col += job.cols) {
          job.to = corners[0] + (row * plan.row_stride(0)) + (col * plan.col_stride(0));
          job.from = corners[1] + (row * plan.row_stride(1)) + (col * plan.col_stride(1));
          kernel(job);
        }
      }
    });
  }

  const Resampling& job_;
  DataType type_;
  int64_t size_;
  const Epilogue& epilogue_;
  Order order_;
  BoxGrid grid_;
  bool reads_in_place_;
  bool has_pixels_;
};

}  // namespace

void Resampling::blend(DataType sums, const Epilogue& epilogue, const KernelCall& call,
                       const Cost& cost) const {
  const BlendLoop loop(*this, sums, epilogue, threads_for(call, cost));
  share_tasks(call, cost, loop.task_count(),
              [&loop](int64_t begin, int64_t end) { loop.run(begin, end); });
}

void Resampling::pick_nearest(const KernelCall& call, const Cost& cost) const {
  const Elements& out = targets[0];
  const auto& [inner, filter] = passes.back();
  // A task is a stretch of the last pass's axis. The axes that lie densely inside that move as one.
  BoxGrid lines(shape);
  lines.box = TensorShape::filled(shape.size(), 1);
  constexpr int64_t kLongestStretch = 4096;
  lines.box[inner] = std::min(shape[inner], kLongestStretch);
  int64_t size = x.size();
  for (const size_t axis : axes_by_stride(x.strides)) {
    const auto is_resampled = [axis](const Pass& pass) { return pass.axis == axis; };
    if (std::any_of(passes.begin(), passes.end(), is_resampled) || x.strides[axis] != size ||
        out.strides[axis] != size)
      break;
    size *= lines.box[axis] = shape[axis];
  }
  share_tasks(
      call, cost, lines.count(), [&, inner = inner, &filter = filter](int64_t begin, int64_t end) {
        const ThreadScratch memory(lines.box[inner] * sizeof(int64_t));
        auto* const positions = memory.as<int64_t>();
        for (int64_t task = begin, listed = -1; task < end; ++task) {
          const Box box = lines[task];
          if (std::exchange(listed, box.start[inner]) != box.start[inner]) {
            for (int64_t i = 0; i < box.shape[inner]; ++i)
              positions[i] = filter.nearest(start[inner] + listed + i);
          }
          Coordinates source = box.start;
          for (const Pass& pass : passes)
            source[pass.axis] =
                pass.axis == inner ? 0 : pass.filter.nearest(start[pass.axis] + source[pass.axis]);
          ukernels::takes_for(isa)->gather({1,
                                            box.shape[inner],
                                            size,
                                            positions,
                                            {x.address(source), 0, x.strides[inner]},
                                            {out.address(box.start), 0, out.strides[inner]},
                                            nullptr,
                                            0});
        }
      });
}

}  // namespace lanewise
