#pragma once

#include <cstddef>
#include <cstdint>

#include "core/platform/thread_scratch.h"
#include "core/tensor/loop_plan.h"
#include "kernels/normalize/normalize_plan.h"
#include "lanewise/cpu_info.h"

namespace lanewise {

/// Runs passes over the tiles of a NormalizePlan. Operands that the micro-kernels cannot use where
/// they lie are staged in scratch memory: gathered, transposed and cast, and back again for the
/// output.
class GroupLoop {
 public:
  using Operand = NormalizePlan::Operand;

  struct Tensors {
    /// Those of the weight and bias may be null.
    const ITensorInfo* infos[NormalizePlan::kOperandCount];
    std::byte* origins[NormalizePlan::kOperandCount];
    const std::byte* upcoming;  ///< As in a KernelCall.
  };

  /// `window` holds the groups, and takes one index along a group's own axes.
  GroupLoop(const NormalizePlan& plan, const Tensors& tensors, const Window& window, Isa isa);

  /// Calls `visit()` for each batch of the groups. During the call, `state` and `sweep` refer to
  /// that batch.
  template <class Visit>
  void for_each_batch(Visit visit) {
    outer_.for_each_tile(starts_, [&](std::byte* const* corners) {
      for (int64_t row = 0; row < outer_.rows(); row += batch_rows_) {
        for (int64_t col = 0; col < outer_.cols(); col += batch_cols_) {
          open_batch(corners, row, col);
          visit();
        }
      }
    });
  }

  const ukernels::GroupState& state() const { return state_; }
  /// Whether what one pass writes is still there for the next to read.
  bool keeps_results() const {
    return plan_.piece_count == 1 || plan_.is_direct[NormalizePlan::kOut];
  }

  enum Flags : unsigned {
    kStartsTotals = 1,
    kReadsResults = 2,  ///< Of the pass before, instead of x.
    kIsLast = 4,        ///< Applies the weight and bias, and completes the output.
  };
  void sweep(const ukernels::GroupPass& pass, int64_t piece, unsigned flags, double epsilon = 0);

 private:
  /// Some elements of an operand, with the axes in the order in which they are staged.
  struct Box {
    DataType type;
    TensorShape shape;
    View view;
    int64_t count;
    bool is_dense;
  };

  void open_batch(std::byte* const* corners, int64_t row, int64_t col);
  Box box_of(Operand operand) const;
  ukernels::Rows rows_of(Operand operand);
  const std::byte* weights(Operand operand, std::byte* buffer, bool is_staged);
  void stage(const Box& box, std::byte* buffer);
  void write_back(const Box& box);

  static constexpr int64_t kNoPiece = -1;
  static constexpr int64_t kStateBytes = ukernels::GroupState::kFields * NormalizePlan::kMaxPitch;

  const NormalizePlan& plan_;
  const Tensors& tensors_;
  const Isa isa_;
  const int64_t size_;
  LoopPlan outer_;
  std::byte* starts_[2];  // Of the outer loop's operands.
  int64_t batch_rows_ = 1;
  int64_t batch_cols_ = 1;

  // The batch: rows_ by cols_ groups.
  int64_t rows_ = 1;
  int64_t cols_ = 1;
  std::byte* origins_[NormalizePlan::kOperandCount] = {};
  ukernels::GroupState state_{};
  NormalizePlan::Piece piece_;
  int64_t piece_index_ = 0;
  int64_t staged_x_ = kNoPiece;
  int64_t staged_weights_ = kNoPiece;

  const ThreadScratch scratch_{kStateBytes + NormalizePlan::kTileBytes +
                               NormalizePlan::kWeightBytes + NormalizePlan::kCastBytes};
  std::byte* const state_buffer_ = scratch_.data();
  std::byte* const tile_buffer_ = state_buffer_ + kStateBytes;
  std::byte* const weight_buffer_ = tile_buffer_ + NormalizePlan::kTileBytes;
  std::byte* const cast_buffer_ = weight_buffer_ + NormalizePlan::kWeightBytes;
};

}  // namespace lanewise
