#include "kernels/normalize/group_loop.h"

#include <algorithm>
#include <cstring>

#include "kernels/copy/strided_copy.h"
#include "ukernels/cast/casts.h"

namespace lanewise {
namespace {

using ukernels::GroupLayout;
using ukernels::GroupState;

constexpr auto kX = NormalizePlan::kX;
constexpr auto kOut = NormalizePlan::kOut;
constexpr auto kWeight = NormalizePlan::kWeight;
constexpr auto kBias = NormalizePlan::kBias;

/// The output sets the order of the loop over groups.
constexpr size_t outer_index(NormalizePlan::Operand operand) { return operand == kOut ? 0 : 1; }

}  // namespace

GroupLoop::GroupLoop(const NormalizePlan& plan, const Tensors& tensors, const Window& window,
                     Isa isa)
    : plan_(plan),
      tensors_(tensors),
      isa_(isa),
      size_(static_cast<int64_t>(data_size_from_type(plan.compute_type))),
      outer_(shape_of(window), 2),
      piece_(plan.piece(0)) {
  for (const Operand k : {kWeight, kBias}) origins_[k] = tensors.origins[k];
  // Lanes past the last group take part in the arithmetic, and must hold nothing slow.
  if (!plan.overlaps)
    std::memset(state_buffer_, 0, GroupState::kFields * plan.state_pitch(plan.groups_per_tile));

  for (const Operand k : {kOut, kX}) {
    const View view = view_of(*tensors.infos[k], tensors.origins[k], window);
    starts_[outer_index(k)] = view.data;
    outer_.add(view);
  }
  outer_.finish();
  batch_cols_ = std::min(plan_.groups_per_tile, outer_.cols());
  batch_rows_ = plan_.groups_per_tile / batch_cols_;
  for (const Operand k : {kX, kOut}) {
    if (!plan_.is_direct[k]) continue;
    batch_rows_ = 1;
    // A window may leave one column, whose neighbours along the loop are then far away.
    const bool is_apart = outer_.col_stride(outer_index(k)) != size_;
    if (plan_.layout == GroupLayout::kColumns && is_apart) batch_cols_ = 1;
  }
}

void GroupLoop::open_batch(std::byte* const* corners, int64_t row, int64_t col) {
  rows_ = std::min(batch_rows_, outer_.rows() - row);
  cols_ = std::min(batch_cols_, outer_.cols() - col);
  state_ = {state_buffer_, plan_.state_pitch(rows_ * cols_), rows_ * cols_};
  for (const Operand k : {kX, kOut}) {
    const size_t i = outer_index(k);
    origins_[k] = corners[i] + (row * outer_.row_stride(i)) + (col * outer_.col_stride(i));
  }
  staged_x_ = kNoPiece;
}

void GroupLoop::sweep(const ukernels::GroupPass& pass, int64_t piece, unsigned flags,
                      double epsilon) {
  if (piece != piece_index_) piece_ = plan_.piece(piece);
  piece_index_ = piece;
  const bool reads_x = (flags & kReadsResults) == 0;
  const bool is_last = (flags & kIsLast) != 0;
  if (reads_x && !plan_.is_direct[kX] && staged_x_ != piece) {
    stage(box_of(kX), tile_buffer_);
    staged_x_ = piece;
  }

  ukernels::GroupTile tile{piece_.length,
                           rows_of(reads_x ? kX : kOut),
                           rows_of(kOut),
                           nullptr,
                           nullptr,
                           (flags & kStartsTotals) != 0,
                           0,
                           epsilon};
  if (plan_.is_direct[kX]) tile.next_x = tile.x.stride * (plan_.overlaps ? 1 : state_.groups);
  if (plan_.overlaps && tensors_.upcoming != nullptr) {
    // These two need not lie in one buffer.
    tile.next_x = reinterpret_cast<intptr_t>(tensors_.upcoming) -
                  reinterpret_cast<intptr_t>(tensors_.origins[kX]);
  }
  if (is_last) {
    const int64_t bias_offset =
        tensors_.infos[kWeight] != nullptr ? NormalizePlan::kWeightBytes / 2 : 0;
    tile.weight = weights(kWeight, weight_buffer_, staged_weights_ == piece);
    tile.bias = weights(kBias, weight_buffer_ + bias_offset, staged_weights_ == piece);
    staged_weights_ = piece;
  }
  pass.sweep[static_cast<size_t>(plan_.layout)](tile, state_);

  if (!pass.writes || plan_.is_direct[kOut]) return;
  staged_x_ = kNoPiece;
  if (is_last) write_back(box_of(kOut));
}

ukernels::Rows GroupLoop::rows_of(Operand operand) {
  const bool is_rows = plan_.layout == GroupLayout::kRows;
  if (!plan_.is_direct[operand]) {
    return {tile_buffer_, (is_rows ? piece_.length : state_.groups) * size_, false};
  }
  return {origins_[operand] + piece_.offsets[operand],
          is_rows ? outer_.col_stride(outer_index(operand))
                  : plan_.strides[operand][plan_.shape.size() - 1],
          false};
}

const std::byte* GroupLoop::weights(Operand operand, std::byte* buffer, bool is_staged) {
  if (tensors_.infos[operand] == nullptr) return nullptr;
  if (plan_.is_direct[operand]) {
    // Vectors that straddle cache lines cost double, so many rows are worth an aligned copy.
    constexpr int64_t kManyRows = 16;
    const std::byte* given = origins_[operand] + piece_.offsets[operand];
    const int64_t bytes = piece_.length * size_;
    if (!plan_.overlaps || state_.groups < kManyRows || bytes > NormalizePlan::kWeightBytes / 2) {
      return given;
    }
    return static_cast<const std::byte*>(std::memcpy(buffer, given, bytes));
  }
  if (!is_staged) stage(box_of(operand), buffer);
  return buffer;
}

GroupLoop::Box GroupLoop::box_of(Operand operand) const {
  const ITensorInfo& info = *tensors_.infos[operand];
  const auto size = static_cast<int64_t>(info.element_size());
  Box box{info.data_type(), {}, {origins_[operand] + piece_.offsets[operand], size, {}}, 1, true};
  const auto add_axis = [&box](int64_t extent, int64_t stride) {
    if (extent == 1) return;
    box.shape.push_back(extent);
    box.view.strides.push_back(stride);
  };
  const auto add_batch_axes = [&] {
    if (operand >= kWeight) return;
    add_axis(rows_, outer_.row_stride(outer_index(operand)));
    add_axis(cols_, outer_.col_stride(outer_index(operand)));
  };
  if (plan_.layout == GroupLayout::kRows) add_batch_axes();
  for (size_t axis = 0; axis < piece_.shape.size(); ++axis) {
    add_axis(piece_.shape[axis], plan_.strides[operand][axis]);
  }
  if (plan_.layout == GroupLayout::kColumns) add_batch_axes();

  for (size_t axis = box.shape.size(); axis-- > 0; box.count *= box.shape[axis]) {
    box.is_dense = box.is_dense && box.view.strides[axis] == box.count * size;
  }
  return box;
}

void GroupLoop::stage(const Box& box, std::byte* buffer) {
  const bool is_cast = box.type != plan_.compute_type;
  std::byte* dense = box.view.data;
  if (!is_cast || !box.is_dense) {
    dense = is_cast ? cast_buffer_ : buffer;
    StridedCopier(isa_, 0).copy(box.shape, box.view,
                                dense_view(dense, box.view.element_size, box.shape));
  }
  if (!is_cast) return;
  ukernels::casts_for(isa_)->wrapping[slot_of(box.type)][slot_of(plan_.compute_type)](dense, buffer,
                                                                                      box.count);
}

void GroupLoop::write_back(const Box& box) {
  std::byte* dense = tile_buffer_;
  if (box.type != plan_.compute_type) {
    dense = box.is_dense ? box.view.data : cast_buffer_;
    ukernels::casts_for(isa_)->wrapping[slot_of(plan_.compute_type)][slot_of(box.type)](
        tile_buffer_, dense, box.count);
    if (box.is_dense) return;
  }
  StridedCopier(isa_, 0).copy(box.shape, dense_view(dense, box.view.element_size, box.shape),
                              box.view);
}

}  // namespace lanewise
