#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/ir/schedule.h"
#include "kernels/common/block_sizes.h"

namespace lanewise::graph {

/// An operand this many times smaller than the largest has no say in a tile's shape.
inline constexpr int64_t kNegligible = 8;

/// The bytes of a tiled step's largest operand.
int64_t largest_access(const Step& step);

/// An axis that several steps have in common: what one writes at a position of it, the others read
/// only at that position.
struct TileAxis {
  int64_t tile_count() const { return divide_up(extent, tile); }

  int64_t extent;
  /// The positions in each tile but the last.
  int64_t tile;
  /// Which axis of each step it is.
  std::vector<uint8_t> step_axes;
};

int64_t tile_count(const std::vector<TileAxis>& axes);

/// Steps that run together, one tile at a time.
struct Tiling {
  /// At most this many axes have a last tile that is shorter than the others.
  static constexpr size_t kMostUnevenAxes = 3;

  /// Their places in the schedule, ascending.
  std::vector<size_t> steps;
  /// Outermost in memory first.
  std::vector<TileAxis> axes;
  /// Whether a tile takes only a short run of each of many rows, because it cannot take fewer rows.
  bool has_strips = false;
};

/// Nothing if no tile of these steps fits the caches. One step always has a tiling.
std::optional<Tiling> tiling_for(const Schedule& schedule, std::vector<size_t> steps);

/// An access to a temporary that holds only one tile of an axis, along which it has this stride.
void shrink_to_tile(Access& access, const TileAxis& axis, int64_t stride);

}  // namespace lanewise::graph
