#include "kernels/reduce/reduction_layout.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/common/block_sizes.h"
#include "ukernels/block.h"

namespace lanewise {
namespace {

using Axis = ReductionLayout::Axis;
using Axes = PerAxis<Axis>;

// An axis shorter than this is not worth a call of a micro-kernel.
constexpr int64_t kShort = 16;
// A search costs more for each run, as much as gathering this many elements does.
constexpr int64_t kShortSearch = 64;
// Runs shorter than this may be searched side by side instead.
constexpr int64_t kLongSearch = 512;
// Runs this short are cheaper to transpose than to reduce one by one.
constexpr int64_t kVeryShort = 8;
// Rows are folded until they are not narrow, and on until wide if there are many: those stream
// best.
constexpr int64_t kNarrowRowBytes = 256;
constexpr int64_t kWideRowBytes = 4096;
constexpr int64_t kRowsWorthWidening = 1024;
constexpr int64_t kSegmentsAtOnce = 32;
// A part must dwarf the cost of merging its totals: in all, and for each of them.
constexpr int64_t kPartBytes = int64_t{256} * 1024;
constexpr int64_t kElementsPerTotal = 256;
constexpr int64_t kMostParts = 128;
// Past this many parts, they grow first to a size that makes long bands.
constexpr int64_t kManyParts = 32;
constexpr int64_t kLongPartBytes = int64_t{1} << 20;
// Bands cost columns nothing once they have left L2. Pixels pay a call for each visit to a band.
constexpr int64_t kBandedColumnBytes = int64_t{1} << 20;
constexpr int64_t kBandedPixelBytes = int64_t{8} << 20;
// Bounds the scratch memory, at 16 bytes each.
constexpr int64_t kMostPartTotals = int64_t{32} * 1024;

int64_t power_of_two_within(int64_t limit) {
  return limit <= 1 ? 1 : int64_t{1} << (63 - __builtin_clzll(limit));
}

int64_t most_parts(int64_t input_bytes, int64_t outputs) {
  if (input_bytes < 2 * kPartBytes) return 1;
  const int64_t by_size =
      std::min(input_bytes / kPartBytes, std::max(input_bytes / kLongPartBytes, kManyParts));
  return power_of_two_within(std::min({by_size, kMostParts, kMostPartTotals / outputs}));
}

/// A broadcast axis counts as outermost, where its repeats cost least.
uint64_t spacing(const Axis& axis) { return static_cast<uint64_t>(std::abs(axis.stride)) - 1; }

bool is_read_in_place(const ReductionConfig& config, const Axis& across) {
  return config.needs_no_cast_across() && across.stride == config.input_size;
}

/// The most columns of which a group of rows fits a stage.
int64_t widest_staged(const ReductionConfig& config) {
  return std::min(ReductionLayout::kStageBytes / ukernels::kReductionGroup / config.widest_size,
                  ReductionLayout::kWidestTile);
}

/// Sorts axes from the innermost, and joins those that continue one another.
void simplify(Axes& axes) {
  for (size_t next = 1; next < axes.size(); ++next) {
    for (size_t i = next; i > 0 && spacing(axes[i]) < spacing(axes[i - 1]); --i) {
      std::swap(axes[i], axes[i - 1]);
    }
  }
  Axes joined;
  for (const Axis& axis : axes) {
    Axis* inner = joined.empty() ? nullptr : joined.end() - 1;
    if (inner != nullptr && axis.stride == inner->stride * inner->extent &&
        axis.step == inner->step * inner->extent &&
        axis.companion_stride == inner->companion_stride * inner->extent) {
      inner->extent *= axis.extent;
    } else {
      joined.push_back(axis);
    }
  }
  if (joined.empty()) joined.push_back({1, 0, 0, 0});
  axes = joined;
}

}  // namespace

ReductionLayout::ReductionLayout(const ReductionConfig& config, const ITensorInfo& x, AxisSet axes,
                                 const ITensorInfo& output, const Window& window,
                                 const Strides& companion)
    : segment_(std::min(config.longest_row, kStageBytes / config.widest_size)) {
  const TensorShape& shape = x.tensor_shape();
  Axes all_kept;
  const bool keeps_dims = window.num_dimensions() == shape.size();
  size_t output_axis = window.num_dimensions();
  for (size_t axis = shape.size(); axis-- > 0;) {
    const bool is_reduced = contains(axes, axis);
    if (keeps_dims || !is_reduced) --output_axis;
    if (shape[axis] == 1) continue;
    Axis each{shape[axis], x.num_elements() == 0 ? 0 : x.strides_in_bytes()[axis], 0,
              companion.empty() ? 0 : companion[axis]};
    if (is_reduced) {
      if (gives_index(config.op)) each.step = count_;
      count_ *= each.extent;
    } else {
      all_kept.push_back({each.extent, std::abs(each.stride), 0, 0});
      each.extent = window.num_iterations(output_axis);
      each.step = output.strides_in_bytes()[output_axis];
      input_offset_ += window[output_axis].start() * each.stride;
      output_offset_ += window[output_axis].start() * each.step;
      companion_offset_ += window[output_axis].start() * each.companion_stride;
    }
    // Walk memory upward, unless it matters which element comes first.
    if (each.stride < 0 && !(is_reduced && gives_index(config.op))) {
      input_offset_ += (each.extent - 1) * each.stride;
      output_offset_ += (each.extent - 1) * each.step;
      companion_offset_ += (each.extent - 1) * each.companion_stride;
      each = {each.extent, -each.stride, -each.step, -each.companion_stride};
    }
    if (each.extent > 1) (is_reduced ? reduced_ : kept_).push_back(each);
  }
  for (Axes* list : {&reduced_, &kept_, &all_kept}) simplify(*list);
  choose_tile_axis(all_kept);
  choose_tile_axis(kept_);

  choose_direction(config, all_kept);
  for (size_t level = 1; level < reduced_.size(); ++level) runs_ *= reduced_[level].extent;
  choose_fold(config, all_kept[0]);
  if (count_ > 0) choose_parts(config, all_kept[0], output.num_elements());
  is_one_block_ = runs_ == 1 && fold_ == 1 && part_count() == 1 &&
                  count_ <= (is_along_ ? segment_ : config.tallest_column);
  const int64_t bytes = x.num_elements() * config.input_size;
  is_banded_ = suits_bands(config, all_kept[0], bytes);
  // As for an elementwise loop that moves as many bytes in all.
  streams_results_ = bytes + output.total_size() >= 2 * ukernels::kStreamingBytes;

  tile_width_ = is_banded_ && is_along_ ? tile_axis().extent : widest_tile(config, tile_axis());
  tile_count_ = tiles_per_row_ = divide_up(tile_axis().extent, tile_width_);
  for (size_t level = 1; level < kept_.size(); ++level) tile_count_ *= kept_[level].extent;
}

/// A few outputs of a few elements make too small a tile: gather along the next axis instead.
void ReductionLayout::choose_tile_axis(Axes& kept) const {
  if (kept.size() > 1 && kept[0].extent < kShort && kept[1].extent > kept[0].extent &&
      count_ < kElementsPerTotal / kept[0].extent) {
    std::swap(kept[0], kept[1]);
  }
}

/// A search cannot join axes that are out of C order, as in a Fortran array. If that leaves short
/// runs, it runs along an outer axis instead, and the axes within that one make up the columns.
bool ReductionLayout::choose_runs_side_by_side(const ReductionConfig& config) {
  // What a run costs as a column, against what it costs alone.
  constexpr int64_t kSaving = 4;
  const Axis inner = reduced_[0];
  if (!gives_index(config.op) || inner.extent >= kLongSearch) return false;
  size_t best = 0;
  int64_t best_side = kVeryShort;
  int64_t columns = inner.extent;
  for (size_t level = 1; level < reduced_.size(); ++level) {
    const Axis& axis = reduced_[level];
    const int64_t side = std::min(axis.extent, columns);
    if (side >= best_side && kSaving * axis.extent > inner.extent) {
      best = level;
      best_side = side;
      runs_side_by_side_ = columns;
    }
    if (axis.stride != columns * inner.stride) break;
    columns *= axis.extent;
  }
  if (best == 0) return false;
  std::rotate(reduced_.begin(), reduced_.begin() + best, reduced_.begin() + best + 1);
  widest_block_ = is_read_in_place(config, inner) ? kWidestTile : widest_staged(config);
  is_along_ = false;
  return true;
}

void ReductionLayout::choose_direction(const ReductionConfig& config, const Axes& all_kept) {
  if (choose_runs_side_by_side(config)) return;
  const Axis& across = all_kept[0];
  if (gives_index(config.op) && reduced_[0].extent < kShortSearch) {
    std::swap(reduced_[0],
              *std::max_element(reduced_.begin(), reduced_.end(),
                                [](const Axis& a, const Axis& b) { return a.extent < b.extent; }));
  }
  if (reduced_.size() > 1 && reduced_[0].extent < kShort &&
      reduced_[1].extent > reduced_[0].extent &&
      (across.extent < kShort || spacing(reduced_[1]) < spacing(across))) {
    std::swap(reduced_[0], reduced_[1]);
  }
  if (across.extent == 1) return;
  const int64_t length = run_axis().extent;
  const bool is_awkward = length == 1 || (length > ukernels::kMostInterleaved &&
                                          length < kVeryShort && across.extent >= kShort);
  is_along_ = spacing(run_axis()) <= spacing(across) && !is_awkward;
}

void ReductionLayout::choose_fold(const ReductionConfig& config, const Axis& across) {
  const int64_t length = run_axis().extent;
  if (is_along_) {
    if (across.extent < kShort && length >= 2 * segment_) fold_ = kSegmentsAtOnce;
    return;
  }
  if (runs_side_by_side_ > 1) return;
  // Folding rows with gaps between them takes a copy, which is worth it only for the shortest.
  const bool is_dense = run_axis().stride == across.extent * config.input_size;
  if (!is_dense && across.extent >= kVeryShort) return;
  const int64_t widest = is_dense && is_read_in_place(config, across)
                             ? std::min(kWidestTile, kWideRowBytes / config.lane_size)
                             : widest_staged(config);
  for (; 2 * fold_ * across.extent <= widest; fold_ *= 2) {
    const bool is_narrow = fold_ * across.extent * config.widest_size < kNarrowRowBytes;
    if (length < 2 * fold_ * (is_narrow ? ukernels::kReductionGroup : kRowsWorthWidening)) break;
  }
}

void ReductionLayout::choose_parts(const ReductionConfig& config, const Axis& across,
                                   int64_t outputs) {
  const int64_t most = most_parts(count_ * outputs * config.input_size, outputs);
  if (most == 1) return;
  // Threads can share tiles too, at no cost.
  const int64_t tiles = outputs / std::min(across.extent, widest_tile(config, across));
  const int64_t least = is_along_ ? 2 * segment_ : kElementsPerTotal * fold_;
  const int64_t parts = power_of_two_within(std::min({most, kMostParts / tiles, count_ / least}));
  // Runs side by side stay together, so that their rows stay wide.
  const int64_t least_runs = std::min(runs_side_by_side_, kElementsPerTotal);
  run_groups_ = std::min(parts, runs_ / least_runs);
  cuts_ = parts / run_groups_;
}

bool ReductionLayout::suits_bands(const ReductionConfig& config, const Axis& across,
                                  int64_t bytes) const {
  if (!is_along_) {
    return bytes >= kBandedColumnBytes && !gives_index(config.op) &&
           is_read_in_place(config, across) &&
           (fold_ == 1 || run_axis().stride == across.extent * across.stride);
  }
  // Each pixel is reduced alone, so here the window may have a say.
  return bytes >= kBandedPixelBytes && is_one_block_ && count_ <= ukernels::kMostInterleaved &&
         config.needs_no_cast() && run_axis().stride == config.input_size &&
         tile_axis().stride == count_ * config.input_size && config.gives_final_results() &&
         tile_axis().step == static_cast<int64_t>(data_size_from_type(config.output));
}

int64_t ReductionLayout::widest_tile(const ReductionConfig& config, const Axis& across) const {
  if (is_along_) {
    if (fold_ > 1) return 1;
    return run_axis().extent > segment_ ? kShort : kWidestTile;
  }
  if (is_read_in_place(config, across)) {
    if (fold_ == 1) return kWidestTile;
    if (run_axis().stride == across.extent * across.stride &&
        fold_ * across.extent <= kWidestTile) {
      return across.extent;
    }
  }
  return widest_staged(config) / fold_;
}

ReductionLayout::Tile ReductionLayout::tile(int64_t index, const Origins& origins) const {
  int64_t row = index / tiles_per_row_;
  const int64_t first = index % tiles_per_row_ * tile_width_;
  const int64_t extent = tile_axis().extent;
  Tile tile{origins.x + input_offset_, origins.output + output_offset_,
            origins.companion + companion_offset_, std::min(tile_width_, extent - first),
            (row * extent) + first};
  const auto move = [&tile](const Axis& axis, int64_t position) {
    tile.input += position * axis.stride;
    tile.output += position * axis.step;
    tile.companion += position * axis.companion_stride;
  };
  move(tile_axis(), first);
  for (size_t level = 1; level < kept_.size(); ++level) {
    move(kept_[level], row % kept_[level].extent);
    row /= kept_[level].extent;
  }
  return tile;
}

ReductionLayout::Part ReductionLayout::part(int64_t index) const {
  const int64_t group = index / cuts_;
  const int64_t cut = index % cuts_;
  const auto first_run = [&](int64_t n) {
    return (runs_ / run_groups_ * n) + std::min(n, runs_ % run_groups_);
  };
  // Cuts fall between whole blocks, and the last piece takes what is left.
  const int64_t granule = is_along_ ? segment_ : fold_ * ukernels::kReductionGroup;
  const int64_t length = run_axis().extent;
  const int64_t granules = length / granule;
  const auto begin = [&](int64_t n) {
    return n == cuts_ ? length : ((granules / cuts_ * n) + std::min(n, granules % cuts_)) * granule;
  };
  return {first_run(group), first_run(group + 1), begin(cut), begin(cut + 1)};
}

void ReductionLayout::list_first_indices(int64_t first_run, int64_t count, int64_t* indices) const {
  // `run` divides, so it is asked only where the innermost axis starts again.
  const Axis& inner = reduced_[1];
  for (int64_t i = 0, place = first_run % inner.extent; i < count; place = 0) {
    int64_t index = run(first_run + i).first_index;
    for (; place < inner.extent && i < count; ++place, index += inner.step) indices[i++] = index;
  }
}

ReductionLayout::Run ReductionLayout::run(int64_t index) const {
  Run run{0, 0};
  for (size_t level = 1; level < reduced_.size(); ++level) {
    const Axis& axis = reduced_[level];
    run.offset += index % axis.extent * axis.stride;
    run.first_index += index % axis.extent * axis.step;
    index /= axis.extent;
  }
  return run;
}

}  // namespace lanewise
