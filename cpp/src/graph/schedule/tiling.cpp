#include "graph/schedule/tiling.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "graph/lower/in_place.h"

namespace lanewise::graph {
namespace {

constexpr uint8_t kNoAxis = UINT8_MAX;
// What only streams through a tile may be this many times larger than what must stay in it.
constexpr int64_t kStreamedPerKept = 4;
// With fewer tiles than this, their number should divide among threads.
constexpr int64_t kFewTiles = 16;

/// Whether each address of an access tells its position along an axis, as
/// `address / stride % extent`. Accesses that do, with one stride, meet only at equal positions.
bool address_tells_position(const Access& access, const TensorShape& shape, size_t axis) {
  const int64_t stride = access.strides[axis];
  if (stride <= 0) return false;
  const int64_t period = stride * shape[axis];
  int64_t lowest = ((access.offset % period) + period) % period;
  int64_t highest = lowest + access.element_size();
  for (size_t other = 0; other < shape.size(); ++other) {
    if (other == axis || access.strides[other] % period == 0) continue;
    (access.strides[other] < 0 ? lowest : highest) += access.strides[other] * (shape[other] - 1);
  }
  return lowest >= 0 && highest <= stride;
}

class Tiler {
 public:
  Tiler(const Schedule& schedule, const std::vector<size_t>& places)
      : buffers_(schedule.buffers), is_handed_on_(buffers_.size()) {
    std::vector<const Step*> first_user(buffers_.size());
    std::vector<bool> is_written(buffers_.size());
    for (const size_t place : places) {
      const Step* step = steps_.emplace_back(&schedule.steps[place]);
      for (size_t k = 0; k < step->accesses.size(); ++k) {
        const BufferId buffer = step->accesses[k].buffer;
        if (step->writes(k)) is_written[buffer] = true;
        if (first_user[buffer] == nullptr) first_user[buffer] = step;
        if (first_user[buffer] != step && is_written[buffer]) is_handed_on_[buffer] = true;
      }
    }
    find_conflicts();
    for (size_t axis = 0; axis < steps_[0]->shape.size(); ++axis) {
      if (!can_cut(*steps_[0], axis)) continue;
      TileAxis common{steps_[0]->shape[axis], 1, follow(axis)};
      if (is_independent(common)) axes_.push_back(std::move(common));
    }
    const auto rank = [this](const TileAxis& axis) {
      return std::pair(-spacing(axis), axis.step_axes[0]);
    };
    std::sort(axes_.begin(), axes_.end(),
              [&](const TileAxis& a, const TileAxis& b) { return rank(a) < rank(b); });
  }

  /// Whether the tiles that it chooses fit.
  bool choose_tiles() {
    for (TileAxis& axis : axes_) axis.tile = axis.extent;
    const int64_t whole_bytes = tile_bytes();
    for (const int64_t run_bytes : {kPageRunBytes, kLongRunBytes, kShortRunBytes}) {
      cut(whole_bytes, run_bytes);
      if (tile_bytes() <= (run_bytes > kLongRunBytes ? kTileBytes : kLargestTileBytes)) return true;
    }
    return false;
  }

  bool has_strips() const {
    const auto is_short = [this](const TileAxis& axis) {
      return axis.tile < axis.extent && spacing(axis) < divide_up(kLongRunBytes, axis.tile);
    };
    // Two such axes make the square tiles of a transposition.
    return std::count_if(axes_.begin(), axes_.end(), is_short) == 1;
  }

  std::vector<TileAxis> take_axes() { return std::move(axes_); }

 private:
  /// A step that overwrites what an earlier one reads: the two steps, and an access of each.
  struct Conflict {
    size_t writer;
    size_t write;
    size_t reader;
    size_t read;
    Hazard hazard;
  };

  void find_conflicts() {
    for (size_t writer = 0; writer < steps_.size(); ++writer) {
      const Step& late = *steps_[writer];
      for (size_t write = 0; write < late.write_count; ++write) {
        if (buffers_[late.accesses[write].buffer].aliases.empty()) continue;
        for (size_t reader = 0; reader < writer; ++reader) {
          const Step& early = *steps_[reader];
          for (size_t read = early.write_count; read < early.accesses.size(); ++read) {
            if (const auto hazard = hazard_between(buffers_, late, write, early, read))
              conflicts_.push_back({writer, write, reader, read, *hazard});
          }
        }
      }
    }
  }

  /// Whether each position of the axis overwrites only what that position has read.
  bool stays_within_positions(const Conflict& conflict, const TileAxis& common) const {
    const size_t write_axis = common.step_axes[conflict.writer];
    const size_t read_axis = common.step_axes[conflict.reader];
    if (conflict.hazard.is_exact) return write_axis == read_axis;
    const Step& writer = *steps_[conflict.writer];
    const Step& reader = *steps_[conflict.reader];
    Access write = writer.accesses[conflict.write];
    Access read = reader.accesses[conflict.read];
    if (!conflict.hazard.offset || write.strides[write_axis] != read.strides[read_axis])
      return false;
    // Any origin will do that both count from.
    write.offset += *conflict.hazard.offset;
    const int64_t origin =
        std::min(write.lowest_offset(writer.shape), read.lowest_offset(reader.shape));
    write.offset -= origin;
    read.offset -= origin;
    return address_tells_position(write, writer.shape, write_axis) &&
           address_tells_position(read, reader.shape, read_axis);
  }

  static bool can_cut(const Step& step, size_t axis) {
    return step.shape[axis] > 1 && !contains(step.whole_axes, axis);
  }

  bool is_handed_on(const Access& access) const { return is_handed_on_[access.buffer]; }

  /// For each step, the axis that moves through a buffer as this one of the first step does.
  std::vector<uint8_t> follow(size_t first_axis) const {
    const int64_t extent = steps_[0]->shape[first_axis];
    std::vector<uint8_t> axes(steps_.size(), kNoAxis);
    std::vector<int64_t> strides(buffers_.size());  // 0 until it is known.
    const auto note = [&strides](BufferId buffer, int64_t stride) {
      if (strides[buffer] == 0) strides[buffer] = stride;
    };
    const auto assign = [&](size_t index, size_t axis) {
      axes[index] = axis;
      for (const Access& access : steps_[index]->accesses) {
        note(access.buffer, access.strides[axis]);
        for (const Alias& alias : buffers_[access.buffer].aliases)
          note(alias.buffer, access.strides[axis]);
      }
    };
    const auto try_to_assign = [&](size_t index, bool by_any_buffer) {
      const Step& step = *steps_[index];
      for (const Access& access : step.accesses) {
        const int64_t known = strides[access.buffer];
        if (known == 0 || !(by_any_buffer || is_handed_on(access))) continue;
        for (size_t axis = 0; axis < step.shape.size(); ++axis) {
          if (!can_cut(step, axis) || step.shape[axis] != extent || access.strides[axis] != known)
            continue;
          assign(index, axis);
          return true;
        }
      }
      return false;
    };
    const auto assign_more = [&](bool by_any_buffer) {
      bool has_assigned = false;
      for (size_t index = 0; index < steps_.size() && !(has_assigned && by_any_buffer); ++index) {
        if (axes[index] == kNoAxis) has_assigned |= try_to_assign(index, by_any_buffer);
      }
      return has_assigned;
    };
    assign(0, first_axis);
    while (assign_more(false) || assign_more(true)) {
    }
    return axes;
  }

  bool is_independent(const TileAxis& common) const {
    std::vector<int64_t> strides(buffers_.size());
    for (size_t index = 0; index < steps_.size(); ++index) {
      const Step& step = *steps_[index];
      const size_t axis = common.step_axes[index];
      const auto is_taken = [&](const TileAxis& other) { return other.step_axes[index] == axis; };
      if (axis == kNoAxis || std::any_of(axes_.begin(), axes_.end(), is_taken)) return false;
      for (size_t k = 0; k < step.accesses.size(); ++k) {
        const Access& access = step.accesses[k];
        if (!is_handed_on(access)) continue;
        if (step.gathers_from(k)) return false;
        int64_t& stride = strides[access.buffer];
        if (stride == 0) stride = access.strides[axis];
        if (stride != access.strides[axis] || !address_tells_position(access, step.shape, axis))
          return false;
      }
    }
    return std::all_of(conflicts_.begin(), conflicts_.end(), [&](const Conflict& conflict) {
      return stays_within_positions(conflict, common);
    });
  }

  /// The least distance that a large operand moves along an axis.
  int64_t spacing(const TileAxis& axis) const {
    int64_t largest = 0;
    for (const Step* step : steps_) largest = std::max(largest, largest_access(*step));
    int64_t least = INT64_MAX;
    for (size_t index = 0; index < steps_.size(); ++index) {
      for (const Access& access : steps_[index]->accesses) {
        const int64_t stride = std::abs(access.strides[axis.step_axes[index]]);
        if (stride != 0 && access.bytes_for(steps_[index]->shape) >= largest / kNegligible)
          least = std::min(least, stride);
      }
    }
    return least;
  }

  /// The size of a tile, by its largest operand.
  int64_t tile_bytes() const {
    int64_t bytes = 1;
    for (size_t index = 0; index < steps_.size(); ++index) {
      TensorShape shape = steps_[index]->shape;
      for (const TileAxis& axis : axes_) shape[axis.step_axes[index]] = axis.tile;
      bytes = std::max(bytes, count_of(shape) / kStreamedPerKept);
      for (const Access& access : steps_[index]->accesses) {
        bytes = std::max(bytes,
                         access.bytes_for(shape) / (is_handed_on(access) ? 1 : kStreamedPerKept));
      }
    }
    return bytes;
  }

  /// Gives each axis the positions that make a run, and then grows the tile from the inside out.
  void cut(int64_t whole_bytes, int64_t run_bytes) {
    double room = static_cast<double>(kTileBytes) / static_cast<double>(whole_bytes);
    for (TileAxis& axis : axes_) {
      axis.tile = std::min(((run_bytes - 1) / spacing(axis)) + 1, axis.extent);
      room *= static_cast<double>(axis.extent) / static_cast<double>(axis.tile);
    }
    for (auto axis = axes_.rbegin(); axis != axes_.rend() && room > 1; ++axis) {
      const double grown =
          std::min(room * static_cast<double>(axis->tile), static_cast<double>(axis->extent));
      room = grown < static_cast<double>(axis->extent)
                 ? 1
                 : room * static_cast<double>(axis->tile) / grown;
      axis->tile = std::min(static_cast<int64_t>(grown), axis->extent);
    }
    const int64_t tiles = tile_count(axes_);
    size_t uneven = 0;
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
      even_out(*axis, tiles < kFewTiles);
      if (axis->extent % axis->tile != 0 && ++uneven > Tiling::kMostUnevenAxes) axis->tile = 1;
    }
  }

  /// Makes the last tile about as long as the others, and long ones end on a whole vector.
  static void even_out(TileAxis& axis, bool are_few) {
    int64_t count = axis.tile_count();
    if (count == 1) return;
    if (are_few) count += count % 2;
    const int64_t even = divide_up(axis.extent, count);
    int64_t unit = 64;
    while (unit > 1 && 4 * unit > even) unit /= 2;
    axis.tile = std::min(round_up(even, unit), axis.extent);
  }

  const std::vector<Buffer>& buffers_;
  std::vector<const Step*> steps_;
  /// For each buffer, whether one step writes it and another uses it.
  std::vector<bool> is_handed_on_;
  std::vector<Conflict> conflicts_;
  std::vector<TileAxis> axes_;
};

}  // namespace

int64_t largest_access(const Step& step) {
  int64_t largest = 0;
  for (const Access& access : step.accesses)
    largest = std::max(largest, access.bytes_for(step.shape));
  return largest;
}

int64_t tile_count(const std::vector<TileAxis>& axes) {
  int64_t count = 1;
  for (const TileAxis& axis : axes) count *= axis.tile_count();
  return count;
}

std::optional<Tiling> tiling_for(const Schedule& schedule, std::vector<size_t> steps) {
  const auto is_tiled = [&schedule](size_t place) { return schedule.steps[place].is_tiled(); };
  std::sort(steps.begin(), steps.end());
  if (!std::all_of(steps.begin(), steps.end(), is_tiled)) {
    return steps.size() == 1 ? std::optional(Tiling{steps, {}}) : std::nullopt;
  }
  Tiler tiler(schedule, steps);
  if (!tiler.choose_tiles() && steps.size() > 1) return std::nullopt;
  const bool has_strips = tiler.has_strips();
  return Tiling{std::move(steps), tiler.take_axes(), has_strips};
}

void shrink_to_tile(Access& access, const TileAxis& axis, int64_t stride) {
  const int64_t period = stride * axis.extent;
  access.offset = (access.offset / period * stride * axis.tile) + (access.offset % period);
  for (int64_t& each : access.strides) {
    if (each % period == 0) each = each / axis.extent * axis.tile;
  }
}

}  // namespace lanewise::graph
