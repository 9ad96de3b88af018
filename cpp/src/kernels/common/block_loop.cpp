#include "kernels/common/block_loop.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "kernels/common/block_sizes.h"

namespace lanewise {
namespace {

// Large enough to amortize a call, and small enough that a staged block stays in L1.
constexpr int64_t kBlockBytes = 8192;

}  // namespace

// Left uninitialised: buffers are filled as they are used.
BlockLoop::BlockLoop(const LoopPlan& plan, const BlockNeeds& needs, Isa isa)
    : plan_(plan),
      needs_(needs),
      copies_(*ukernels::copies_for(isa)),
      joins_rows_(should_join_rows()),
      streams_(should_stream()),
      block_rows_(plan.rows()),
      block_cols_(plan.cols()) {
  for (size_t k = 0; k < plan.operand_count(); ++k) {
    if (is_usable_in_place(k)) {
      operands_[k] = {nullptr, plan.row_stride(k), plan.col_stride(k) == 0,
                      streams_ && has(needs.outputs, k)};
    } else {
      staged_ |= 1U << k;
    }
  }
  if (staged_ != 0) choose_block_shape();
}

bool BlockLoop::should_join_rows() const {
  // With fewer rows than this, staging costs more than their tails do.
  constexpr int64_t kFewRows = 8;
  // A micro-kernel that is good at short rows is good at tails too.
  const int64_t long_row = std::min<int64_t>(256, 8 * needs_.short_row);
  const int64_t cols = plan_.cols();
  if (plan_.rows() < kFewRows || cols >= long_row) return false;
  if (cols < needs_.short_row) return true;
  // Joining is nearly free if what it stages is the same for every block.
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    if (plan_.row_stride(k) != 0 && plan_.row_stride(k) != cols * plan_.element_size(k)) {
      return false;
    }
  }
  return plan_.rows() * cols >= 2 * kBlockBytes && cols % kWidestVector != 0;
}

bool BlockLoop::should_stream() const {
  if (needs_.output_bytes < ukernels::kStreamingBytes) return false;
  // An output that is also an input has been read into the caches already.
  for (size_t out = 0; out < plan_.operand_count(); ++out) {
    for (size_t k = 0; has(needs_.outputs, out) && k < plan_.operand_count(); ++k) {
      if (k != out && plan_.origin(k) == plan_.origin(out)) return false;
    }
  }
  return true;
}

bool BlockLoop::is_usable_in_place(size_t operand) const {
  const int64_t col_stride = plan_.col_stride(operand);
  const bool suits =
      col_stride == plan_.element_size(operand) || (col_stride == 0 && has(needs_.splats, operand));
  return suits && (!joins_rows_ || plan_.row_stride(operand) == plan_.cols() * col_stride);
}

void BlockLoop::choose_block_shape() {
  int64_t staged_size = 0;
  int64_t widest = 1;
  int64_t transposed_size = 0;
  bool varies_by_row = false;
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    widest = std::max(widest, plan_.element_size(k));
    if (!has(staged_, k)) continue;
    staged_size += plan_.element_size(k);
    const int64_t row_stride = std::abs(plan_.row_stride(k));
    varies_by_row |= row_stride != 0;
    if (row_stride != 0 && row_stride < std::abs(plan_.col_stride(k))) {
      transposed_size = plan_.element_size(k);
    }
  }

  const int64_t rows = plan_.rows();
  const int64_t cols = plan_.cols();
  const int64_t room = round_down(kBufferBytes / staged_size, kWidestVector);
  int64_t capacity = std::min(room, kBlockBytes / widest);
  joins_rows_ = joins_rows_ && cols <= capacity;
  if (joins_rows_) {
    block_rows_ = round_down(capacity / cols, kWidestVector / std::gcd(cols, kWidestVector));
  } else if (transposed_size != 0) {
    // Enough rows to use up each cache line of the transposed operand at one visit.
    capacity = std::min(room, 4 * capacity);
    block_rows_ = std::min({rows, 64 / transposed_size, capacity / kWidestVector});
    block_cols_ = std::min(cols, round_down(capacity / block_rows_, kWidestVector));
    block_rows_ = capacity / block_cols_;
  } else {
    block_cols_ = std::min(cols, capacity);
    // One staged row serves many, but strips that are too tall would defeat the prefetchers.
    constexpr int64_t kStripRows = 8;
    if (varies_by_row || cols > capacity)
      block_rows_ = varies_by_row ? capacity / block_cols_ : kStripRows;
  }

  std::byte* next = buffer_.emplace(kBufferBytes).data();
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    if (!has(staged_, k)) continue;
    stages_[k] = {next, nullptr, 0, 0};
    next += capacity * plan_.element_size(k);
  }
}

ukernels::Block BlockLoop::open_block(std::byte* const* corners, int64_t row, int64_t col) {
  const int64_t rows = std::min(block_rows_, plan_.rows() - row);
  const int64_t cols = std::min(block_cols_, plan_.cols() - col);
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    std::byte* start = corners[k] + (row * plan_.row_stride(k)) + (col * plan_.col_stride(k));
    if (has(staged_, k)) {
      stage(k, start, rows, cols);
    } else {
      operands_[k].data = start;
    }
  }
  return joins_rows_ ? ukernels::Block{1, rows * cols, operands_}
                     : ukernels::Block{rows, cols, operands_};
}

void BlockLoop::stage(size_t operand, std::byte* source, int64_t rows, int64_t cols) {
  Stage& held = stages_[operand];
  const bool is_output = has(needs_.outputs, operand);
  const bool shares_one_row = plan_.row_stride(operand) == 0 && !joins_rows_;
  if (shares_one_row) rows = 1;
  // A broadcast input is often there already, from the block before.
  const bool covers = rows <= held.rows && (cols == held.cols || (rows == 1 && cols < held.cols));
  if (!is_output && source == held.source && covers) return;

  held = {held.buffer, source, rows, cols};
  operands_[operand] = {held.buffer, shares_one_row ? 0 : cols * plan_.element_size(operand),
                        false};
  if (!is_output) copies_.copy(staging_copy(operand));
}

ukernels::CopyTile BlockLoop::staging_copy(size_t operand) const {
  const Stage& held = stages_[operand];
  const int64_t size = plan_.element_size(operand);
  return {held.rows,
          held.cols,
          size,
          {held.source, plan_.row_stride(operand), plan_.col_stride(operand)},
          {held.buffer, held.cols * size, size}};
}

void BlockLoop::write_back() const {
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    if (!has(staged_ & needs_.outputs, k)) continue;
    ukernels::CopyTile tile = staging_copy(k);
    std::swap(tile.from, tile.to);
    copies_.copy(tile);
  }
}

}  // namespace lanewise
