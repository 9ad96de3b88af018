#include "kernels/elementwise/staging.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "kernels/common/block_sizes.h"

namespace lanewise {

Staging::Staging(const LoopPlan& plan, const std::vector<ProgramLoop::Operand>& operands,
                 uint32_t inputs, uint32_t outputs, Isa isa)
    : plan_(plan),
      copies_(*ukernels::copies_for(isa)),
      joins_rows_(should_join_rows(inputs | outputs)) {
  uint8_t staged[LoopPlan::kMaxOperands];
  size_t count = 0;
  for (size_t k = 0; k < operands.size(); ++k) {
    if (((inputs | outputs) >> k & 1) == 0 || is_usable_in_place(k)) continue;
    staged_ |= 1U << k;
    staged[count++] = k;
  }
  std::sort(staged, staged + count,
            [&](size_t a, size_t b) { return operands[a].offset < operands[b].offset; });
  for (size_t i = 0; i < count; ++i)
    add_transfer(operands, staged[i], (outputs >> staged[i] & 1) != 0);
}

bool Staging::should_join_rows(uint32_t used) const {
  // With fewer rows than this, staging costs more than their tails do.
  constexpr int64_t kFewRows = 8;
  constexpr int64_t kShortRow = 48;
  const int64_t cols = plan_.cols();
  if (plan_.rows() < kFewRows || cols >= Program::kShortRow) return false;
  if (cols < kShortRow) return true;
  // Joining is nearly free if what it stages is the same for every block.
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    const int64_t stride = plan_.row_stride(k);
    if ((used >> k & 1) != 0 && stride != 0 && stride != cols * plan_.element_size(k)) return false;
  }
  return cols % kWidestVector != 0 && plan_.rows() >= 4 * kFewRows;
}

bool Staging::is_usable_in_place(size_t operand) const {
  const int64_t col_stride = plan_.col_stride(operand);
  return (col_stride == plan_.element_size(operand) || col_stride == 0) &&
         (!joins_rows_ || plan_.row_stride(operand) == plan_.cols() * col_stride);
}

/// Operands come in the order of their offsets.
void Staging::add_transfer(const std::vector<ProgramLoop::Operand>& operands, size_t operand,
                           bool is_output) {
  constexpr int64_t kLongestElement = 32;
  const int64_t size = plan_.element_size(operand);
  const bool moves_rows =
      joins_rows_ && plan_.col_stride(operand) == size && plan_.cols() * size <= kLongestElement;
  const Transfer alone{{static_cast<uint8_t>(operand)},
                       1,
                       is_output,
                       moves_rows,
                       moves_rows ? plan_.cols() * size : size,
                       moves_rows ? plan_.row_stride(operand) : plan_.col_stride(operand),
                       0,
                       0};
  // Channels move together a run at a time, which is slower for a short row.
  const bool has_long_runs =
      !joins_rows_ || moves_rows || plan_.row_stride(operand) == plan_.cols() * alone.step;
  const ProgramLoop::Operand& next = operands[operand];
  for (Transfer& transfer : transfers_) {
    const ProgramLoop::Operand& first = operands[transfer.operands[0]];
    const int64_t taken = transfer.channels * alone.element_size;
    const bool follows = first.buffer == next.buffer && first.offset + taken == next.offset &&
                         first.element_size == size && first.strides == next.strides;
    const bool fits = transfer.channels < kMaxChannels && taken + alone.element_size <= alone.step;
    if (follows && fits && transfer.is_output == is_output && has_long_runs) {
      transfer.operands[transfer.channels++] = operand;
      return;
    }
  }
  transfers_.push_back(alone);
}

Spread Staging::spread_of(size_t operand) const {
  if (is_staged(operand) && joins_rows_) return {true, true};
  const bool by_col = plan_.col_stride(operand) != 0;
  return {plan_.rows() == 1 ? by_col : plan_.row_stride(operand) != 0, by_col};
}

int64_t Staging::bytes_per_element() const {
  int64_t bytes = 0;
  for (const Transfer& transfer : transfers_)
    bytes += transfer.channels * plan_.element_size(transfer.operands[0]);
  return bytes;
}

BlockShape Staging::choose_block(int64_t wanted, int64_t room) const {
  const int64_t rows = plan_.rows();
  const int64_t cols = plan_.cols();
  wanted = std::min(wanted, room);
  if (joins_rows_ && cols <= wanted) {
    return {
        std::min(rows, round_down(wanted / cols, kWidestVector / std::gcd(cols, kWidestVector))),
        cols};
  }
  for (const Transfer& transfer : transfers_) {
    const size_t k = transfer.operands[0];
    const int64_t row_stride = std::abs(plan_.row_stride(k));
    if (row_stride == 0 || row_stride >= std::abs(plan_.col_stride(k))) continue;
    // Enough rows to use up each cache line of a transposed operand at one visit, and as many
    // columns as fit, since memory serves a long run much faster.
    const int64_t height = std::min({rows, kCacheLineBytes / plan_.element_size(k),
                                     std::max<int64_t>(room / kWidestVector, 1)});
    const int64_t width = std::min(cols, round_down(room / height, kWidestVector));
    return {std::min(rows, room / width), width};
  }
  if (cols <= wanted) return {std::min(rows, wanted / cols), cols};
  // A row that is a little too long is better whole than with a short end.
  return {1,
          cols <= std::min(room, wanted + (wanted / 2)) ? cols : round_down(wanted, kWidestVector)};
}

int64_t Staging::lay_out(const BlockShape& block) {
  block_ = block;
  int64_t end = 0;
  for (Transfer& transfer : transfers_) {
    transfer.offset = end;
    transfer.plane_bytes = round_up(
        block.rows * block.cols * plan_.element_size(transfer.operands[0]), kCacheLineBytes);
    for (size_t channel = 0; channel < transfer.channels; ++channel) {
      offsets_[transfer.operands[channel]] = static_cast<int32_t>(end);
      end += transfer.plane_bytes;
    }
  }
  return end;
}

ukernels::Place Staging::place_of(size_t operand) const {
  if (is_staged(operand))
    return block_.packed(offsets_[operand], plan_.element_size(operand), spread_of(operand));
  return {plan_.row_stride(operand), 0, static_cast<uint8_t>(operand),
          static_cast<uint8_t>(plan_.col_stride(operand)), plan_.col_stride(operand) == 0};
}

void Staging::move(const Transfer& transfer, std::byte* const* bases, int64_t rows,
                   int64_t cols) const {
  const size_t k = transfer.operands[0];
  const auto copy = [&](int64_t height, int64_t width, ukernels::Matrix outside,
                        ukernels::Matrix inside) {
    if (transfer.is_output) std::swap(outside, inside);
    copies_.copy({height, width, transfer.element_size, outside, inside});
  };
  const auto copy_channels = [&](std::byte* pixels, std::byte* planes, int64_t count) {
    copy(transfer.channels, count, {pixels, transfer.element_size, transfer.step},
         {planes, transfer.plane_bytes, transfer.element_size});
  };

  std::byte* buffer = bases[kScratchBase] + transfer.offset;
  const int64_t size = plan_.element_size(k);
  const int64_t row_stride = plan_.row_stride(k);
  if (!spread_of(k).by_row) rows = 1;
  if (transfer.moves_rows) return copy_channels(bases[k], buffer, rows);
  if (cols == block_.cols && row_stride == cols * transfer.step)
    return copy_channels(bases[k], buffer, rows * cols);
  if (transfer.channels == 1) {
    return copy(rows, cols, {bases[k], row_stride, transfer.step},
                {buffer, block_.cols * size, size});
  }
  for (int64_t row = 0; row < rows; ++row)
    copy_channels(bases[k] + (row * row_stride), buffer + (row * block_.cols * size), cols);
}

void Staging::read(std::byte* const* bases, int64_t rows, int64_t cols, Held* held) const {
  for (const Transfer& transfer : transfers_) {
    Held& there = *held++;
    const std::byte* source = bases[transfer.operands[0]];
    if (transfer.is_output || (source == there.source && rows <= there.rows && cols <= there.cols))
      continue;
    there = {source, rows, cols};
    move(transfer, bases, rows, cols);
  }
}

void Staging::write(std::byte* const* bases, int64_t rows, int64_t cols) const {
  for (const Transfer& transfer : transfers_) {
    if (transfer.is_output) move(transfer, bases, rows, cols);
  }
}

void Staging::describe(bool outputs, std::vector<std::string>& names) const {
  for (const Transfer& transfer : transfers_) {
    if (transfer.is_output != outputs) continue;
    const size_t k = transfer.operands[0];
    if (transfer.channels > 1) {
      names.push_back((outputs ? "interleave " : "deinterleave ") +
                      std::to_string(transfer.channels));
    } else if (plan_.col_stride(k) == 0 || (plan_.rows() > 1 && plan_.row_stride(k) == 0)) {
      names.emplace_back("repeat");
    } else {
      names.emplace_back(outputs ? "scatter" : "gather");
    }
  }
}

}  // namespace lanewise
