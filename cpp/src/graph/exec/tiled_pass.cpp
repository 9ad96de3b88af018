#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/errors.h"
#include "graph/exec/pass.h"
#include "graph/exec/tasks.h"
#include "graph/schedule/arena.h"
#include "kernels/common/checks.h"
#include "runtime/memory/buffer_cache.h"

namespace lanewise::graph {
namespace {

double cost_worth_a_thread() { return static_cast<double>(iterations_worth_a_thread(1)); }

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
        tiled_step.tasks.push_back(make_task(steps[index], tile, streamed));
      cost_ += cost_of(steps[index]);
    }
    if (steps.size() > 1) leading_input_ = largest_input_of(steps[0]);
  }

  void run(const Run& run) const override {
    if (tile_count_ == 1 || is_brief(cost_)) return run_tiles(run, 0, tile_count_);
    Kernel kernel(*this, run);
    run.scheduler.schedule(&kernel, {});
  }

  std::vector<std::string> describe() const override {
    std::string tiles = text_of(tile_count_) + (tile_count_ == 1 ? " tile" : " tiles");
    if (tile_bytes_ > 0) tiles += ", " + text_of(tile_bytes_) + " bytes in cache";
    std::vector<std::string> lines{tiles};
    for (const TiledStep& tiled_step : tiled_steps_)
      lines.push_back(tiled_step.tasks[0]->describe());
    return lines;
  }

  size_t memory_bytes() const override {
    // A ProgramLoop's plan, formula and links. Other tasks are smaller, and fewer.
    constexpr size_t kTaskBytes = 8192;
    size_t bytes = sizeof(*this);
    for (const TiledStep& tiled_step : tiled_steps_)
      bytes += (tiled_step.operands.size() * sizeof(TiledOperand)) +
               (tiled_step.tasks.size() * kTaskBytes);
    return bytes;
  }

 private:
  /// Of a tile among the others.
  struct Position {
    int64_t along[max_rank];
    size_t variant;  ///< Which of a step's tasks has its shape.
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
    std::vector<std::unique_ptr<const Task>> tasks;
  };

  /// One run, as the scheduler sees it: a window of tiles.
  class Kernel final : public ICPPKernel {
   public:
    Kernel(const TiledPass& pass, const Run& run) : pass_(pass), run_(run) {
      configure(Window::of({pass.tile_count_}));
    }

    void run(const Window& window, const ThreadInfo& /*info*/) override {
      pass_.run_tiles(run_, window[0].start(), window[0].end());
    }
    size_t get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const override {
      return static_cast<size_t>(
          std::ceil(cost_worth_a_thread() * static_cast<double>(pass_.tile_count_) / pass_.cost_));
    }
    const char* name() const override { return "TiledPass"; }

   private:
    const TiledPass& pass_;
    const Run& run_;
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
      const std::byte* upcoming = nullptr;
      if (leading_input_ && tile + 1 < end)
        upcoming = tiled_steps_[0].operands[*leading_input_].origin(run, memory.get(), next);
      for (const TiledStep& tiled_step : tiled_steps_) {
        std::byte* origins[Program::kMaxOperands];
        for (size_t k = 0; k < tiled_step.operands.size(); ++k)
          origins[k] = tiled_step.operands[k].origin(run, memory.get(), position);
        tiled_step.tasks[position.variant]->run(origins, upcoming);
      }
    }
  }

  std::vector<TileAxis> axes_;
  std::vector<TiledStep> tiled_steps_;
  std::optional<size_t> leading_input_;  // Among the first step's operands.
  int64_t tile_count_ = 1;
  size_t tile_bytes_ = 0;
  double cost_ = 0;
};

}  // namespace

std::unique_ptr<const Pass> make_tiled_pass(const Schedule& schedule, const Tiling& tiling,
                                            const std::vector<Location>& locations) {
  return std::make_unique<TiledPass>(schedule, tiling, locations);
}

bool is_brief(double cost) { return cost < 2 * cost_worth_a_thread(); }

}  // namespace lanewise::graph
