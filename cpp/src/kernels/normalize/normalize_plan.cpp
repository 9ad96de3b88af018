#include "kernels/normalize/normalize_plan.h"

#include <algorithm>
#include <cstdlib>

#include "core/rules/promotion.h"
#include "core/tensor/result_order.h"
#include "kernels/common/block_sizes.h"

namespace lanewise {
namespace {

using ukernels::GroupLayout;

// A contiguous stretch shorter than this is not worth a micro-kernel's call.
constexpr int64_t kShortRun = 64;
// Columns need this many groups side by side to keep the lanes of every ISA busy.
constexpr int64_t kFewColumns = 16;
// Cutting rows narrower than this between threads or tiles wastes cache lines at their ends.
constexpr int64_t kNarrowColumns = 64;
// Tiles of this size leave room in L1 for their results and the weights.
constexpr int64_t kSmallTileBytes = 13 * 1024;
// Columns of this size stay in L2 from one pass to the next.
constexpr int64_t kCachedColumnBytes = 128 * 1024;
// Prefetchers need a row of this size to get up to speed.
constexpr int64_t kStreamBytes = 1024;
// Groups that keep this many threads busy are not cut into segments.
constexpr int64_t kEnoughThreads = 8;
// A segment's share of one pass, if that is to be worth a thread.
constexpr int64_t kSegmentElements = 32 * 1024;
constexpr int64_t kMaxSegments = 32;
// This much of each statistic, over all segments, keeps the scratch memory to half a MiB.
constexpr int64_t kSavedPitchBytes = 32 * 1024;

/// The innermost stretch of the axes that tell groups apart, evenly spaced in x and in the output.
struct Neighbours {
  int64_t count = 1;
  int64_t strides[2] = {0, 0};
};

Neighbours neighbours_of(const ITensorInfo& x, const ITensorInfo& out,
                         const PerAxis<size_t>& group_axes) {
  const Strides& spacing = out.strides_in_bytes();
  Neighbours run;
  for (const size_t axis : axes_by_stride(spacing)) {
    const bool is_kept = std::find(group_axes.begin(), group_axes.end(), axis) == group_axes.end();
    if (!is_kept || out.tensor_shape()[axis] == 1) continue;
    // The loop planner makes the output ascend.
    const int64_t of_x = x.strides_in_bytes()[axis] * (spacing[axis] < 0 ? -1 : 1);
    const int64_t of_out = std::abs(spacing[axis]);
    if (run.count == 1) run = {1, {of_x, of_out}};
    if (of_x != run.strides[0] * run.count || of_out != run.strides[1] * run.count) break;
    run.count *= out.tensor_shape()[axis];
  }
  return run;
}

}  // namespace

NormalizePlan::NormalizePlan(const ITensorInfo* const (&operands)[kOperandCount],
                             const PerAxis<size_t>& axes, int lanes, bool can_overlap)
    : compute_type(compute_type_for(operands[kOut]->data_type())) {
  const auto size = static_cast<int64_t>(data_size_from_type(compute_type));
  merge_group_axes(operands, axes);
  group_count = operands[kOut]->num_elements() / group_size;
  const int64_t run = shape[shape.size() - 1];
  const auto run_stride = [&](int k) { return strides[k][shape.size() - 1]; };

  const Neighbours neighbours = neighbours_of(*operands[kX], *operands[kOut], axes);
  neighbour_count_ = neighbours.count;
  const bool interleaves =
      neighbours.count > 1 && neighbours.strides[kOut] < std::abs(run_stride(kOut));
  // Combining the lanes of a short row would cost more than transposing it.
  const bool is_rows = group_size >= 2 * lanes && (!interleaves || neighbours.count < kFewColumns);
  layout = is_rows ? GroupLayout::kRows : GroupLayout::kColumns;
  if (interleaves) groups_per_thread = std::min(neighbours.count, kNarrowColumns);

  const int64_t run_elements = is_rows ? run : run * neighbours.count;
  const bool has_usable_runs = (shape.size() == 1 || run_elements >= kShortRun) &&
                               (is_rows || neighbours.count >= std::min(kFewColumns, group_count));
  int64_t capacity = kTileBytes / size;
  int64_t weight_count = 0;
  for (int k = 0; k < kOperandCount; ++k) {
    if (operands[k] == nullptr) continue;
    const bool is_cast = operands[k]->data_type() != compute_type;
    const bool is_contiguous = is_rows || k >= kWeight
                                   ? run_stride(k) == size
                                   : neighbours.strides[k] == size || group_count == 1;
    is_direct[k] = has_usable_runs && is_contiguous && !is_cast;
    if (is_cast) capacity = std::min<int64_t>(capacity, kCastBytes / operands[k]->element_size());
    if (k >= kWeight) ++weight_count;
  }
  const bool stages_tiles = !is_direct[kX] || !is_direct[kOut];
  // Tiles that are staged anyway may as well span several runs.
  if (stages_tiles && shape.size() > 1) std::fill_n(is_direct, kOperandCount, false);
  const bool stages_weights = (operands[kWeight] != nullptr && !is_direct[kWeight]) ||
                              (operands[kBias] != nullptr && !is_direct[kBias]);

  int64_t most_elements = stages_tiles ? capacity / groups_per_thread : run;
  if (stages_weights) {
    most_elements = std::min({most_elements, capacity, kWeightBytes / weight_count / size});
  }
  // Threads that shared rows of a page or less would prefetch each other's cache lines.
  const bool is_one_strip =
      interleaves && group_count == neighbours.count && group_count * size <= kMaxPitch;
  if (is_one_strip || group_count < kEnoughThreads * groups_per_thread) {
    const int64_t width = interleaves ? neighbours.count : 1;
    const int64_t shortest = std::max(kSegmentElements / width, kShortRun);
    segment_count = std::clamp<int64_t>(group_size / shortest, 1, kMaxSegments);
    most_elements = std::min(most_elements, divide_up(group_size, segment_count));
  }
  cut_into_pieces(most_elements);
  overlaps = can_overlap && is_rows && piece_count == 1 && group_size >= ukernels::kOverlappedRow;

  const int64_t piece_bytes = longest_piece_ * size;
  int64_t groups = std::max(kSmallTileBytes / piece_bytes, groups_per_thread);
  if (!is_rows) groups = std::max(groups, kNarrowColumns) / kFewColumns * kFewColumns;
  if (stages_tiles) {
    groups = std::min(groups, capacity / longest_piece_);
  } else if (overlaps) {
    groups = group_count;
  } else if (!is_rows) {
    const int64_t cached = kCachedColumnBytes / size / group_size / kFewColumns * kFewColumns;
    groups = std::max(groups, cached * size >= kStreamBytes ? kStreamBytes / size : kMaxPitch);
  }
  groups_per_tile = std::clamp<int64_t>(groups, 1, std::min(kMaxPitch / size, group_count));
  if (segment_count == 1) return;
  const int64_t affordable = kSavedPitchBytes / state_pitch_of_all_batches();
  segment_count = std::clamp<int64_t>(affordable, 1, std::min(segment_count, piece_count));
}

void NormalizePlan::merge_group_axes(const ITensorInfo* const (&operands)[kOperandCount],
                                     const PerAxis<size_t>& axes) {
  const auto stride_of = [&](int k, size_t position) -> int64_t {
    const ITensorInfo* info = operands[k];
    if (info == nullptr) return 0;
    if (k < kWeight) return info->strides_in_bytes()[axes[position]];
    const size_t missing = axes.size() - info->num_dimensions();
    const bool repeats = position < missing || info->tensor_shape()[position - missing] == 1;
    return repeats ? 0 : info->strides_in_bytes()[position - missing];
  };
  const TensorShape& extents = operands[kOut]->tensor_shape();
  PerAxis<size_t> order;
  for (size_t position = 0; position < axes.size(); ++position) {
    if (extents[axes[position]] > 1) order.push_back(position);
  }
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::abs(stride_of(kOut, a)) > std::abs(stride_of(kOut, b));
  });

  for (const size_t position : order) {
    const int64_t extent = extents[axes[position]];
    group_size *= extent;
    bool continues = !shape.empty();
    for (int k = 0; k < kOperandCount && continues; ++k) {
      continues = strides[k][shape.size() - 1] == stride_of(k, position) * extent;
    }
    if (!continues) {
      shape.push_back(1);
      for (Strides& each : strides) each.push_back(0);
    }
    shape[shape.size() - 1] *= extent;
    for (int k = 0; k < kOperandCount; ++k) strides[k][shape.size() - 1] = stride_of(k, position);
  }
  if (!shape.empty()) return;
  shape.push_back(1);
  for (Strides& each : strides) each.push_back(0);
}

/// The parts are even, so no piece is shorter than a quarter of the limit, or than a whole group.
void NormalizePlan::cut_into_pieces(int64_t most_elements) {
  int64_t inner = 1;
  for (cut_axis_ = shape.size() - 1; cut_axis_ > 0 && inner * shape[cut_axis_] <= most_elements;) {
    inner *= shape[cut_axis_--];
  }
  const int64_t extent = shape[cut_axis_];
  parts_ = divide_up(extent, most_elements / inner);
  longest_piece_ = inner * divide_up(extent, parts_);
  piece_count = group_size / inner / extent * parts_;
}

int64_t NormalizePlan::state_pitch(int64_t groups) const {
  const auto size = static_cast<int64_t>(data_size_from_type(compute_type));
  return round_up(groups * size, kCacheLineBytes);
}

int64_t NormalizePlan::state_pitch_of_all_batches() const {
  const int64_t width = std::min(groups_per_tile, neighbour_count_);
  return group_count / neighbour_count_ * divide_up(neighbour_count_, width) * state_pitch(width);
}

NormalizePlan::Piece NormalizePlan::piece(int64_t index) const {
  Piece piece{shape, group_size, {}};
  if (piece_count == 1) return piece;
  const auto move = [&](size_t axis, int64_t start, int64_t extent) {
    piece.length = piece.length / shape[axis] * extent;
    piece.shape[axis] = extent;
    for (int k = 0; k < kOperandCount; ++k) piece.offsets[k] += start * strides[k][axis];
  };
  const int64_t part = index % parts_;
  const int64_t shortest = shape[cut_axis_] / parts_;
  const int64_t longer = shape[cut_axis_] % parts_;
  move(cut_axis_, (part * shortest) + std::min(part, longer), shortest + (part < longer ? 1 : 0));
  index /= parts_;
  for (size_t axis = cut_axis_; axis-- > 0; index /= shape[axis])
    move(axis, index % shape[axis], 1);
  return piece;
}

}  // namespace lanewise
