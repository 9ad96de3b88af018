#include "graph/lower/chunks.h"

#include <algorithm>
#include <utility>

#include "graph/ir/layouts.h"

namespace lanewise::graph {
namespace {

// Fewer than this many elements in a chunk would leave too much to the second reduction.
constexpr int64_t kShortestChunk = 32;
// Chunks grow past their best size to keep their results within this.
constexpr int64_t kMostPartialBytes = int64_t{256} * 1024;

constexpr AxisSet only(size_t axis) { return AxisSet{1} << axis; }

/// The widest element of a value or of what it loads, so that reductions of one source agree on
/// their chunks and can share a pass.
int64_t size_of(const Builder& builder, const LazyTensor& value) {
  auto size = static_cast<int64_t>(data_size_from_type(compute_type_for(value.type)));
  for (const Access& load : builder.exprs().loads_of({value.pieces[0].expr})) {
    if (load.bytes_for(value.shape) / load.element_size() == count_of(value.shape))
      size = std::max(size, load.element_size());
  }
  return size;
}

/// A length near `room`, and if possible one that leaves no shorter chunk at the end.
int64_t chunk_length(int64_t extent, int64_t room) {
  constexpr int64_t kLongChunk = 512;
  for (int64_t length = room; room < kLongChunk && 2 * length > room; --length) {
    if (extent % length == 0) return length;
  }
  return room;
}

int64_t count_along(const TensorShape& shape, AxisSet axes) {
  return count_of(collapsed(shape, ~axes));
}

/// The bytes of the kept axes that lie inside a reduced one, as far as they make up a long run.
int64_t kept_run_bytes(const Builder& builder, const LazyTensor& value, AxisSet axes) {
  const int64_t size = size_of(builder, value);
  int64_t kept = 1;
  int64_t reduced = 1;
  int64_t inside = 1;
  for (const size_t axis : axes_inside_out(value.shape, builder.order_of(value))) {
    (contains(axes, axis) ? reduced : kept) *= value.shape[axis];
    if (contains(axes, axis) && value.shape[axis] > 1) inside = kept;
    if (reduced >= kLongRunBytes / size) break;
  }
  return std::min(inside, kPageRunBytes / size) * size;
}

/// `count` chunks of `length` positions along an axis, from `start`. A new axis runs along each.
Selection chunks_of(const TensorShape& shape, size_t cut_axis, int64_t start, int64_t count,
                    int64_t length) {
  const Strides strides = everything(shape).strides;
  Selection chunks{{}, {}, start * strides[cut_axis]};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis == cut_axis) {
      chunks.shape.push_back(count);
      chunks.strides.push_back(length * strides[axis]);
    }
    chunks.shape.push_back(axis == cut_axis ? length : shape[axis]);
    chunks.strides.push_back(strides[axis]);
  }
  return chunks;
}

}  // namespace

bool groups_fit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes) {
  const int64_t run = std::min(kept_run_bytes(builder, value, axes), kShortRunBytes);
  return count_along(value.shape, axes) <= kLargestTileBytes / run;
}

bool groups_suit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes) {
  const int64_t run = std::min(kept_run_bytes(builder, value, axes), kLongRunBytes);
  return count_along(value.shape, axes) <=
         (run < kShortRunBytes ? kLargestTileBytes : kTileBytes) / run;
}

std::optional<Cut> cut_for(const Builder& builder, const LazyTensor& x, AxisSet axes) {
  if (groups_suit_a_tile(builder, x, axes) || x.shape.size() == max_rank) return std::nullopt;
  const int64_t run = kept_run_bytes(builder, x, axes);
  const int64_t to_bound_memory = count_of(x.shape) / (kMostPartialBytes / size_of(builder, x));
  // A longer chunk would make its tiles strips, which share no pass with what computes them.
  int64_t room = std::min(std::max({kTileBytes / run, kShortestChunk, to_bound_memory}),
                          kLargestTileBytes / std::min(run, kLongRunBytes));
  // Whole vectors, and whole groups of rows.
  room = int64_t{1} << (63 - __builtin_clzll(room));
  AxisSet inner = 0;
  for (const size_t axis : axes_inside_out(x.shape, builder.order_of(x))) {
    if (!contains(axes, axis)) continue;
    if (x.shape[axis] > room) return Cut{axis, chunk_length(x.shape[axis], room), inner};
    room /= x.shape[axis];
    inner |= only(axis);
  }
  return std::nullopt;
}

std::vector<LazyTensor> over_chunks(Builder& builder, LazyTensor& x, const Cut& cut,
                                    const std::vector<DataType>& types,
                                    const AddChunkStep& add_step) {
  const int64_t full = x.shape[cut.axis] / cut.length;
  const int64_t left = x.shape[cut.axis] % cut.length;
  TensorShape shape = collapsed(x.shape, cut.inner_axes);
  shape[cut.axis] = full + (left > 0 ? 1 : 0);
  std::vector<Access> places;
  std::vector<LazyTensor> results;
  for (const DataType type : types) {
    places.push_back(builder.temporary(shape, type, builder.order_of(x)));
    results.push_back(builder.load(places.back(), shape));
  }

  const AxisSet before = only(cut.axis) - 1;
  const AxisSet axes =
      (cut.inner_axes & before) | ((cut.inner_axes & ~before) << 1) | only(cut.axis + 1);
  const auto add_steps = [&](int64_t first, int64_t count, int64_t length) {
    LazyTensor chunks =
        builder.view(x, chunks_of(x.shape, cut.axis, first * cut.length, count, length));
    const AxisMap slots = *axis_map_of(chunks_of(shape, cut.axis, first, count, 1), shape);
    std::vector<Access> parts = places;
    for (Access& part : parts) part = part.through(slots);
    add_step(chunks, axes, std::move(parts));
  };
  add_steps(0, full, cut.length);
  if (left > 0) add_steps(full, 1, left);
  return results;
}

}  // namespace lanewise::graph
