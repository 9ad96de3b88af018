#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/tensor_info.h"
#include "ukernels/normalize/normalize.h"

namespace lanewise {

/// How the groups of a softmax or a norm are cut up. It follows from shapes, types and strides
/// alone, never from a window or a thread count, and so those cannot change a result's bits.
///
/// A tile is one piece of each of several groups. A group that fits a tile is one piece.
struct NormalizePlan {
  enum Operand { kX, kOut, kWeight, kBias, kOperandCount };

  /// Room for a tile, for the weight and bias together, and for elements on their way to a cast.
  static constexpr int64_t kTileBytes = 32 * 1024;
  static constexpr int64_t kWeightBytes = 32 * 1024;
  static constexpr int64_t kCastBytes = 16 * 1024;
  /// The most bytes in one statistic of a tile's groups.
  static constexpr int64_t kMaxPitch = 4096;

  /// A box of a group.
  struct Piece {
    TensorShape shape;
    int64_t length;
    int64_t offsets[kOperandCount];
  };

  /// `operands` are not empty, and the weight and bias may be null. `axes` are a group's.
  /// `can_overlap` if the operator has a pass that does all its work on long rows.
  NormalizePlan(const ITensorInfo* const (&operands)[kOperandCount], const PerAxis<size_t>& axes,
                int lanes, bool can_overlap);

  Piece piece(int64_t index) const;
  /// For a GroupState of this many groups.
  int64_t state_pitch(int64_t groups) const;
  /// At least the sum of that over the batches that a GroupLoop makes of all the groups.
  int64_t state_pitch_of_all_batches() const;

  DataType compute_type;
  /// A group's axes, merged where they can be, outermost in the output first. There is at least
  /// one.
  TensorShape shape;
  Strides strides[kOperandCount];
  int64_t group_size = 1;
  int64_t group_count = 1;

  ukernels::GroupLayout layout = ukernels::GroupLayout::kRows;
  /// Whether the micro-kernels can use an operand where it lies.
  bool is_direct[kOperandCount] = {};
  int64_t piece_count = 1;
  /// Whether that one pass is used. It needs no GroupState.
  bool overlaps = false;
  int64_t groups_per_tile = 1;
  /// Fewer groups than this would make a thread share its cache lines with another.
  int64_t groups_per_thread = 1;
  /// A few long groups are shared between threads by segments: runs of pieces.
  int64_t segment_count = 1;

 private:
  void merge_group_axes(const ITensorInfo* const (&operands)[kOperandCount],
                        const PerAxis<size_t>& axes);
  void cut_into_pieces(int64_t most_elements);

  /// Pieces span the axes inside this one, cut it into `parts_`, and take one index of the others.
  size_t cut_axis_ = 0;
  int64_t parts_ = 1;
  int64_t longest_piece_ = 1;
  /// How many groups lie evenly spaced, side by side.
  int64_t neighbour_count_ = 1;
};

}  // namespace lanewise
