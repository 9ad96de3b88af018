#pragma once

// Softmax and the norms, as passes over groups of elements. All but the last pass of an operator
// gather totals, which are then finalized into the statistics that later passes read.

#include <cstddef>
#include <cstdint>

#include "ukernels/block.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Which way groups lie in a matrix with contiguous rows.
enum class GroupLayout {
  kRows,     ///< Each row is a group, and is at least one vector long.
  kColumns,  ///< Each column is a group, and has a lane to itself.
};

/// Shorter rows gain more from settling their statistics side by side than from overlapping.
inline constexpr int64_t kOverlappedRow = 64;

/// The totals and statistics of some groups, in kFields arrays that only micro-kernels read.
struct GroupState {
  static constexpr int kFields = 8;

  std::byte* data;
  int64_t pitch;  ///< Bytes from one array to the next: whole cache lines.
  int64_t groups;
};

/// A stretch of each group, as float32 or float64. `out` may be `x`.
struct GroupTile {
  int64_t length;
  Rows x;
  Rows out;
  /// `length` dense elements each, or null.
  const std::byte* weight;
  const std::byte* bias;
  /// Starts the totals, instead of adding to them.
  bool is_first;
  /// For rows: bytes from x to the tile that comes next, which is prefetched.
  int64_t next_x;
  /// For a pass that is a whole operator.
  double epsilon;
};

/// A group's bits depend on how it is cut into tiles, but not on the groups beside it.
struct GroupPass {
  using Sweep = void (*)(const GroupTile&, const GroupState&);

  /// By GroupLayout.
  Sweep sweep[2];
  /// Adds the totals of another stretch of the same groups.
  void (*merge)(const GroupState&, const std::byte* other);
  /// Turns the totals of `count` elements into statistics.
  void (*finalize)(const GroupState&, int64_t count, double epsilon);
  bool writes;
  /// As `finalize`, for totals of what kRescale wrote.
  void (*finalize_rescaled)(const GroupState&, int64_t count, double epsilon) = nullptr;
};

struct NormalizeTable {
  /// normalize/passes.h says what each does.
  enum PassId {
    kMax,
    kExp,
    kExpSum,
    kLogExpSum,
    kMean,
    kVariance,
    kMeanSquare,
    kScale,
    kShift,
    kStandardize,
    // For norms whose squares overflow or underflow. See normalize/rescale.h.
    kMagnitude,
    kRescale,
    // Whole operators, for whole rows of at least kOverlappedRow. See normalize/overlapped.h.
    kSoftmaxRows,
    kLayerNormRows,
    kRmsNormRows,
    kStandardizeRows,
    kPassCount
  };
  struct Passes {
    int lanes;
    GroupPass passes[kPassCount];
    /// Whether the final statistics of a norm are sound for every group, without rescaling.
    bool (*are_in_range)(const GroupState&);
  };

  Passes float32;
  Passes float64;
};

LANEWISE_DECLARE_TABLE(NormalizeTable, normalizers)

}  // namespace lanewise::ukernels
