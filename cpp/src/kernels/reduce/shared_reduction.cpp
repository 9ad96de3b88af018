#include "kernels/reduce/shared_reduction.h"

#include <atomic>
#include <cstring>

#include "kernels/reduce/tile_reducer.h"

namespace lanewise {

bool gains_by_sharing_parts(const ReductionLayout& layout, int64_t outputs, size_t threads) {
  // With fewer outputs than this, a thread's share would not fill its vectors and cache lines.
  constexpr int64_t kOutputsWorthSplitting = 16;
  const int64_t pieces = layout.part_count() * layout.tile_count();
  return layout.part_count() > 1 &&
         (pieces >= static_cast<int64_t>(threads) || outputs < pieces * kOutputsWorthSplitting);
}

void reduce_sharing_parts(const ReductionConfig& config, const ReductionLayout& layout,
                          const ReductionLayout::Origins& origins, int64_t outputs,
                          const Cost& cost, const WindowSplitter& splitter) {
  using Sweep = TileReducer::Sweep;
  using Tile = TileReducer::Tile;
  const int64_t parts = layout.part_count();
  // An array of the means, and then the values and the extras of each part.
  const int64_t array_bytes = outputs * ukernels::kTotalSize;
  const int64_t scratch_bytes = (1 + (2 * parts)) * array_bytes;
  const ThreadScratch scratch(scratch_bytes);
  const auto means = [memory = scratch.data()](const Tile& tile) {
    return memory + (tile.outputs_before * ukernels::kTotalSize);
  };
  const auto totals_of = [=](const Tile& tile, int64_t part) {
    std::byte* values = means(tile) + ((1 + (2 * part)) * array_bytes);
    return ukernels::Totals{values, values + array_bytes};
  };
  const auto for_each_piece = [&](int64_t count, const Cost& all, const auto& visit) {
    const auto run = [&](const Window& window) {
      TileReducer reducer(config, layout);
      for (int64_t part = window[0].start(); part < window[0].end(); ++part) {
        for (int64_t index = window[1].start(); index < window[1].end(); ++index)
          visit(reducer, layout.tile(index, origins), part);
      }
    };
    splitter.split(Window::of({count, layout.tile_count()}), {},
                   all.least_of(count * layout.tile_count()), run);
  };

  // Later parts than these cannot change the result.
  alignas(64) std::atomic<int64_t> parts_needed(parts);
  const bool ends_early = config.can_stop_early && layout.tile_count() == 1;
  for (const Sweep sweep : {Sweep::kFirst, Sweep::kSquares}) {
    const bool is_last = sweep == Sweep::kSquares || !takes_ddof(config.op);
    for_each_piece(parts, cost, [&](TileReducer& reducer, const Tile& tile, int64_t part) {
      if (ends_early && part >= parts_needed) return;
      if (sweep == Sweep::kSquares) reducer.set_means(means(tile), tile.width);
      const ukernels::Totals totals = reducer.reduce_part(tile, part, sweep);
      reducer.copy(totals_of(tile, part), totals, tile.width);
      if (!ends_early || !reducer.are_final(totals, tile.width)) return;
      int64_t needed = parts_needed;
      while (part < needed && !parts_needed.compare_exchange_weak(needed, part + 1)) {
      }
    });
    for_each_piece(1, moving(scratch_bytes), [&](TileReducer& reducer, const Tile& tile, int64_t) {
      const ukernels::Totals whole = totals_of(tile, 0);
      for (int64_t part = 1, end = parts_needed; part < end; ++part)
        reducer.merge(whole, totals_of(tile, part), tile.width);
      if (is_last) return reducer.finish(tile, whole);
      reducer.take_means(whole, tile.width);
      std::memcpy(means(tile), whole.values, tile.width * ukernels::kTotalSize);
    });
    if (is_last) return;
  }
}

}  // namespace lanewise
