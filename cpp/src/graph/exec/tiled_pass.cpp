#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/errors.h"
#include "graph/exec/pass.h"
#include "graph/lower/map_steps.h"
#include "graph/schedule/arena.h"
#include "ops/common/built_in.h"
#include "runtime/memory/buffer_cache.h"
#include "runtime/threads/scheduler_splitter.h"

namespace lanewise::graph {
namespace {

/// `streamed_bytes` has, for each access, the size of its buffer if that need not stay in the
/// caches, and else 0.
std::unique_ptr<const CpuKernel> kernel_for(const Tile& tile,
                                            const std::vector<size_t>& streamed_bytes) {
  const Step& step = tile.step;
  if (const auto* work = std::get_if<KernelWork>(&step.work)) return work->configure(tile);
  if (const auto* map = std::get_if<MapWork>(&step.work)) {
    return configured<CpuProgramKernel>(*map->program, tile.shape,
                                        layouts_of(step.accesses, streamed_bytes, map->overwritten),
                                        count_of(step.shape), map->result);
  }
  const CopyPiece all{
      tile.shape, {0, 0, step.accesses[0].strides}, {1, 0, step.accesses[1].strides}};
  return configured<CpuCopyKernel>("copy", std::vector{tile.info(0), tile.info(1)}, 1,
                                   std::vector{all}, streamed_bytes[0]);
}

/// Runs several steps on one tile after another.
class TiledPass final : public Pass {
 public:
  TiledPass(const Schedule& schedule, const Tiling& tiling, const std::vector<Location>& locations)
      : axes_(tiling.axes) {
    std::vector<Step> steps;
    steps.reserve(tiling.steps.size());
    for (const size_t place : tiling.steps) steps.push_back(schedule.steps[place]);
    const std::unordered_map<BufferId, LiveRange> live_ranges =
        place_in_tile_memory(schedule, locations, steps);
    const auto is_one_tile = [](const TileAxis& axis) { return axis.tile == axis.extent; };
    axes_.erase(std::remove_if(axes_.begin(), axes_.end(), is_one_tile), axes_.end());
    tile_count_ = tile_count(axes_);

    for (size_t index = 0; index < steps.size(); ++index) {
      TiledStep& tiled_step = tiled_steps_.emplace_back();
      for (const Access& access : steps[index].accesses) {
        TiledOperand operand{locations[access.buffer], access.offset, {}};
        const auto live_range = live_ranges.find(access.buffer);
        if (live_range != live_ranges.end()) operand.location.index = live_range->second.offset;
        for (const TileAxis& axis : axes_) {
          operand.tile_strides.push_back(live_range != live_ranges.end()
                                             ? 0
                                             : access.strides[axis.step_axes[index]] * axis.tile);
        }
        tiled_step.operands.push_back(operand);
      }
      const std::vector<size_t> streamed = streamed_bytes(schedule, steps, index);
      for (const TensorShape& tile : tile_shapes(steps[index], index))
        tiled_step.kernels.push_back(kernel_for({steps[index], tile}, streamed));
      cost_ += tiled_step.kernels[0]->cost() * tile_count_;
    }
    if (steps.size() > 1) leading_input_ = largest_input_of(steps[0]);
  }

  void run(const Run& run) const override {
    if (tile_count_ == 1 || cost_.is_brief()) return run_tiles(run, 0, tile_count_);
    SchedulerSplitter(run.scheduler)
        .split(Window::of({tile_count_}), {}, cost_.least_of(tile_count_),
               [this, &run](const Window& tiles) {
                 run_tiles(run, tiles[0].start(), tiles[0].end());
               });
  }

  Cost cost() const override { return cost_; }

  std::vector<std::string> describe() const override {
    std::string tiles = text_of(tile_count_) + (tile_count_ == 1 ? " tile" : " tiles");
    if (tile_bytes_ > 0) tiles += ", " + text_of(tile_bytes_) + " bytes in cache";
    std::vector<std::string> lines{tiles};
    for (const TiledStep& tiled_step : tiled_steps_)
      lines.push_back(tiled_step.kernels[0]->describe());
    return lines;
  }

  size_t memory_bytes() const override {
    size_t bytes = sizeof(*this);
    for (const TiledStep& tiled_step : tiled_steps_)
      bytes += (tiled_step.operands.size() * sizeof(TiledOperand)) +
               (tiled_step.kernels.size() * kKernelBytes);
    return bytes;
  }

 private:
  /// Of a tile among the others.
  struct Position {
    int64_t along[max_rank];
    size_t variant;  ///< Which of a step's kernels has its shape.
  };
  struct TiledOperand {
    std::byte* origin(const Run& run, std::byte* tile_memory, const Position& position) const {
      int64_t bytes = offset;
      for (size_t axis = 0; axis < tile_strides.size(); ++axis)
        bytes += position.along[axis] * tile_strides[axis];
      return location.address(run, tile_memory) + bytes;
    }

    Location location;
    int64_t offset;
    /// From one tile to the next.
    Strides tile_strides;
  };
  struct TiledStep {
    std::vector<TiledOperand> operands;
    /// Indexed by a bit for each uneven axis, which is set in its last tile.
    std::vector<std::unique_ptr<const CpuKernel>> kernels;
  };

  static bool is_uneven(const TileAxis& axis) { return axis.extent % axis.tile != 0; }

  static std::optional<size_t> largest_input_of(const Step& step) {
    const int64_t largest = largest_access(step);
    for (size_t k = step.write_count; k < step.accesses.size(); ++k) {
      if (step.accesses[k].bytes_for(step.shape) == largest) return k;
    }
    return std::nullopt;
  }

  /// Shrinks the buffers that never leave this pass to one tile, and lets them share memory.
  std::unordered_map<BufferId, LiveRange> place_in_tile_memory(
      const Schedule& schedule, const std::vector<Location>& locations, std::vector<Step>& steps) {
    std::unordered_map<BufferId, LiveRange> live_ranges;
    std::vector<LiveRange*> in_order;
    for (size_t index = 0; index < steps.size(); ++index) {
      for (Access& access : steps[index].accesses) {
        if (locations[access.buffer].space != Location::Space::kTile) continue;
        size_t bytes = schedule.buffers[access.buffer].info.total_size();
        for (const TileAxis& axis : axes_) {
          shrink_to_tile(access, axis, access.strides[axis.step_axes[index]]);
          bytes = bytes / axis.extent * axis.tile;
        }
        const auto [live_range, is_new] =
            live_ranges.try_emplace(access.buffer, LiveRange{bytes, index, index});
        live_range->second.last = index;
        if (is_new) in_order.push_back(&live_range->second);
      }
    }
    tile_bytes_ = place_live_ranges(in_order);
    return live_ranges;
  }

  static std::vector<size_t> streamed_bytes(const Schedule& schedule,
                                            const std::vector<Step>& steps, size_t index) {
    std::vector<size_t> bytes;
    for (const Access& access : steps[index].accesses) {
      const auto is_same = [&access](const Access& other) { return other.buffer == access.buffer; };
      const auto uses_it = [&](const Step& other) {
        return &other != &steps[index] &&
               std::any_of(other.accesses.begin(), other.accesses.end(), is_same);
      };
      const bool is_shared = std::any_of(steps.begin(), steps.end(), uses_it);
      bytes.push_back(is_shared ? 0 : schedule.buffers[access.buffer].info.total_size());
    }
    return bytes;
  }

  std::vector<TensorShape> tile_shapes(const Step& step, size_t index) const {
    std::vector<TensorShape> shapes{step.shape};
    for (const TileAxis& axis : axes_) shapes[0][axis.step_axes[index]] = axis.tile;
    for (const TileAxis& axis : axes_) {
      for (size_t i = 0, count = shapes.size(); is_uneven(axis) && i < count; ++i) {
        TensorShape last = shapes[i];
        last[axis.step_axes[index]] = axis.extent % axis.tile;
        shapes.push_back(last);
      }
    }
    return shapes;
  }

  Position position_of(int64_t tile) const {
    Position position{};
    for (size_t axis = axes_.size(); axis-- > 0;) {
      const int64_t count = axes_[axis].tile_count();
      position.along[axis] = tile % count;
      tile /= count;
      if (is_uneven(axes_[axis]))
        position.variant = (2 * position.variant) + (position.along[axis] + 1 == count ? 1 : 0);
    }
    return position;
  }

  void run_tiles(const Run& run, int64_t begin, int64_t end) const {
    const auto release = [this](std::byte* memory) { release_buffer(memory, tile_bytes_); };
    const std::unique_ptr<std::byte, decltype(release)> memory(
        tile_bytes_ > 0 ? static_cast<std::byte*>(acquire_buffer(tile_bytes_)) : nullptr, release);
    Position next = position_of(begin);
    for (int64_t tile = begin; tile < end; ++tile) {
      const Position position = std::exchange(next, position_of(tile + 1));
      std::byte* origins[Program::kMaxOperands];
      KernelCall call{origins};
      if (leading_input_ && tile + 1 < end)
        call.upcoming = tiled_steps_[0].operands[*leading_input_].origin(run, memory.get(), next);
      for (const TiledStep& tiled_step : tiled_steps_) {
        for (size_t k = 0; k < tiled_step.operands.size(); ++k)
          origins[k] = tiled_step.operands[k].origin(run, memory.get(), position);
        tiled_step.kernels[position.variant]->run_unchecked(call);
      }
    }
  }

  std::vector<TileAxis> axes_;
  std::vector<TiledStep> tiled_steps_;
  std::optional<size_t> leading_input_;  // Among the first step's operands.
  int64_t tile_count_ = 1;
  size_t tile_bytes_ = 0;
  Cost cost_;
};

}  // namespace

std::unique_ptr<const Pass> make_tiled_pass(const Schedule& schedule, const Tiling& tiling,
                                            const std::vector<Location>& locations) {
  return std::make_unique<TiledPass>(schedule, tiling, locations);
}

}  // namespace lanewise::graph
