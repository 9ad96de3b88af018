#include "kernels/copy/strided_copy.h"

#include <algorithm>
#include <cstdlib>

#include "core/platform/cpu_features.h"
#include "core/platform/thread_scratch.h"
#include "core/tensor/loop_plan.h"
#include "kernels/common/block_sizes.h"
#include "kernels/copy/indexed_copy.h"
#include "ukernels/block.h"
#include "ukernels/copy/copy.h"

namespace lanewise {
namespace {

/// A box of a tensor whose elements are consecutive in C order.
struct Box {
  int64_t first;  ///< The C-order index of its first element.
  Coordinates corner;
  TensorShape shape;
};

/// Covers the C-order indices from `begin` to `end` with at most two boxes an axis.
template <class Visit>
void for_each_box(int64_t begin, int64_t end, const TensorShape& shape, Visit visit) {
  while (begin < end) {
    Box box{begin, shape, shape};
    int64_t count = 1;
    int64_t outer = begin;
    bool is_whole = true;  // So far the box spans every inner axis, so it may grow outward.
    for (size_t axis = shape.size(); axis-- > 0;) {
      box.corner[axis] = outer % shape[axis];
      outer /= shape[axis];
      const int64_t room = std::min(shape[axis] - box.corner[axis], (end - begin) / count);
      box.shape[axis] = is_whole ? room : 1;
      is_whole = is_whole && room == shape[axis];
      count *= box.shape[axis];
    }
    visit(box);
    begin += count;
  }
}

View moved_to(View view, const Coordinates& corner) {
  for (size_t axis = 0; axis < corner.size(); ++axis)
    view.data += corner[axis] * view.strides[axis];
  return view;
}

/// Whether the last axis is innermost on both sides, and fills whole cache lines of `to`. Such rows
/// can be written in any order at no cost, so the source, whose lines they may share, should set
/// it.
bool fills_whole_lines(const TensorShape& shape, const View& from, const View& to) {
  if (shape.size() < 3 || reinterpret_cast<uintptr_t>(to.data) % kCacheLineBytes != 0) return false;
  const size_t last = shape.size() - 1;
  const int64_t size = to.element_size;
  const int64_t row_bytes = shape[last] * size;
  if (from.strides[last] != size || to.strides[last] != size || row_bytes % kCacheLineBytes != 0)
    return false;
  for (size_t axis = 0; axis < last; ++axis) {
    const bool suits = from.strides[axis] >= row_bytes && to.strides[axis] % kCacheLineBytes == 0;
    if (shape[axis] > 1 && !suits) return false;
  }
  return true;
}

/// Whether a plan has many tiles, whose elements are scattered in the source and either few, or in
/// short rows that no shuffle can fill.
bool has_awkward_tiles(const LoopPlan& plan, size_t source) {
  constexpr int64_t kSmallTile = 256;
  constexpr int64_t kMostChannels = 4;
  constexpr int64_t kLongRow = 64;
  const int64_t size = plan.element_size(source);
  if (plan.axis_count() <= 2 || plan.col_stride(source) == size) return false;
  if (plan.rows() * plan.cols() < kSmallTile) return true;
  // Shuffles pick every second element of a row that fills a vector.
  if (plan.col_stride(source) == 2 * size && plan.cols() * size >= kLongRow) return false;
  return plan.cols() > kMostChannels && plan.cols() < kLongRow &&
         std::abs(plan.col_stride(source)) > size && std::abs(plan.row_stride(source)) != size;
}

}  // namespace

StridedCopier::StridedCopier(Isa isa, size_t total_bytes)
    : isa_(isa),
      is_streaming_(total_bytes >= ukernels::kStreamingBytes),
      prefetches_target_(2 * total_bytes > quick_cache_bytes()) {}

/// An axis is as good to split as it is long on its shorter side: threads should get long runs of
/// both the source and the destination.
void StridedCopier::share(const TensorShape& shape, const View& from, const View& to,
                          const WindowSplitter& splitter) const {
  // Threads that write runs of less than this take lines from one another by prefetching, which
  // costs far more than reading short runs does.
  constexpr int64_t kLongWrite = 8192;
  constexpr int64_t kPenalty = 64;
  Strides spans;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t written = shape[axis] > 1 ? std::abs(to.strides[axis]) * shape[axis] : 0;
    const int64_t read = shape[axis] > 1 ? std::abs(from.strides[axis]) * shape[axis] : 0;
    const int64_t span = written >= kLongWrite ? written : written / kPenalty;
    spans.push_back(read != 0 ? std::min(span, read) : span);
  }
  const auto copy_part = [&](const Window& part) {
    copy(shape_of(part), {start_of(from, part), from.element_size, from.strides},
         {start_of(to, part), to.element_size, to.strides});
  };
  splitter.split(Window::of(shape), spans, moving(2 * to.element_size).least_of(1), copy_part);
}

void StridedCopier::copy(const TensorShape& shape, const View& from, const View& to,
                         const WindowSplitter* splitter) const {
  if (splitter != nullptr) return share(shape, from, to, *splitter);
  const ukernels::CopyTable& copies = *ukernels::copies_for(isa_);
  if (shape.size() == 1 && to.strides[0] == to.element_size && !is_streaming_) {
    return copies.copy({1,
                        shape[0],
                        to.element_size,
                        {from.data, 0, from.strides[0]},
                        {to.data, 0, to.element_size}});
  }
  const bool follows_source = fills_whole_lines(shape, from, to);
  const size_t source = follows_source ? 0 : 1;
  const size_t target = 1 - source;
  const View& leader = follows_source ? from : to;
  const View& follower = follows_source ? to : from;
  LoopPlan plan(shape, leader, follower);
  // Short rows that stay whole move as single elements, so that the axes above them get the tile.
  constexpr int64_t kShortRowBytes = 64;
  const int64_t size = to.element_size;
  if (plan.axis_count() > 2 && plan.col_stride(target) == size && plan.col_stride(source) == size &&
      plan.cols() * size < kShortRowBytes) {
    plan.join_columns();
  }

  if (plan.element_size(target) == size && has_awkward_tiles(plan, source) &&
      copy_by_index(shape, from, to))
    return;

  std::byte* const origins[] = {leader.data, follower.data};
  plan.for_each_tile(origins, [&](std::byte* const* corners) {
    const auto matrix = [&](size_t k) {
      return ukernels::Matrix{corners[k], plan.row_stride(k), plan.col_stride(k)};
    };
    copies.copy({plan.rows(), plan.cols(), plan.element_size(target), matrix(source),
                 matrix(target), is_streaming_, prefetches_target_});
  });
  if (is_streaming_) copies.finish_streaming();
}

void StridedCopier::copy_range(int64_t begin, int64_t end, const TensorShape& from_shape,
                               const View& from, const TensorShape& to_shape,
                               const View& to) const {
  const int64_t size = to.element_size;
  if (const auto strides = reshaped_strides(to_shape, to.strides, from_shape)) {
    for_each_box(begin, end, from_shape, [&](const Box& box) {
      copy(box.shape, moved_to(from, box.corner), moved_to({to.data, size, *strides}, box.corner));
    });
    return;
  }

  // Neither layout can be put in the other's shape, so the elements pass through a dense buffer.
  // One that is too large for it goes alone, and needs none.
  constexpr int64_t kBufferBytes = 16 * 1024;
  const ThreadScratch buffer(kBufferBytes);
  const int64_t batch = std::max<int64_t>(kBufferBytes / size, 1);
  const StridedCopier cached(isa_, 0);
  for (int64_t first = begin; first < end; first += batch) {
    const int64_t last = std::min(first + batch, end);
    std::byte* dense = buffer.data();
    const auto dense_part = [&](const Box& box) {
      return dense_view(dense + ((box.first - first) * size), size, box.shape);
    };
    for_each_box(first, last, from_shape, [&](const Box& box) {
      if (batch == 1) dense = moved_to(from, box.corner).data;
      if (batch > 1) cached.copy(box.shape, moved_to(from, box.corner), dense_part(box));
    });
    for_each_box(first, last, to_shape, [&](const Box& box) {
      cached.copy(box.shape, dense_part(box), moved_to(to, box.corner));
    });
  }
}

}  // namespace lanewise
