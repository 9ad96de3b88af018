#include "kernels/common/block_loop.h"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "kernels/common/block_sizes.h"

namespace lanewise {

// Left uninitialised: only staged operands have an offset.
BlockLoop::BlockLoop(const LoopPlan& plan, const BlockNeeds& needs, Isa isa)
    : plan_(plan),
      copies_(*ukernels::copies_for(isa)),
      block_{plan.rows(), plan.cols()},
      joins_rows_(should_join_rows(needs)),
      streamed_(needs.large_outputs) {
  for (size_t k = 0; k < plan.operand_count(); ++k) {
    const int64_t stride = plan.col_stride(k);
    const bool has_rows = stride == plan.element_size(k) || (stride == 0 && has(needs.splats, k));
    if (!has_rows || (joins_rows_ && plan.row_stride(k) != plan.cols() * stride))
      staged_ |= 1U << k;
  }
  staged_ &= needs.inputs | needs.outputs;
  is_one_block_ = (staged_ | streamed_) == 0 && !joins_rows_ && plan.is_one_tile_at_origins();
  if (staged_ != 0) add_transfers(needs);
}

bool BlockLoop::should_join_rows(const BlockNeeds& needs) const {
  // With fewer rows than this, staging costs more than their tails do.
  constexpr int64_t kFewRows = 8;
  constexpr int64_t kFewElements = 4096;
  // A micro-kernel that is good at short rows is good at tails too.
  const int64_t long_row = std::min(kRowWorthACall, 8 * needs.short_row);
  const int64_t cols = plan_.cols();
  if (plan_.rows() < kFewRows || cols >= long_row) return false;
  if (cols < needs.short_row) return true;
  // Joining is nearly free if what it stages is the same for every block.
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    const int64_t stride = plan_.row_stride(k);
    if (has(needs.inputs | needs.outputs, k) && stride != 0 &&
        stride != cols * plan_.element_size(k))
      return false;
  }
  return cols % kWidestVector != 0 && plan_.rows() * cols >= kFewElements;
}

void BlockLoop::add_transfers(const BlockNeeds& needs) {
  streamed_ &= ~staged_;
  uint8_t staged[LoopPlan::kMaxOperands];
  size_t count = 0;
  int64_t widest = 1;
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    if (has(staged_, k)) staged[count++] = k;
    widest = std::max(widest, plan_.element_size(k));
  }
  if (const BufferOffset* locations = needs.locations) {
    std::sort(staged, staged + count,
              [=](size_t a, size_t b) { return locations[a].offset < locations[b].offset; });
  }
  for (size_t i = 0; i < count; ++i) add_transfer(needs, staged[i]);
  block_ = choose_block(widest);
  lay_out_staging();
}

/// Operands come in the order of their offsets.
void BlockLoop::add_transfer(const BlockNeeds& needs, size_t operand) {
  constexpr int64_t kLongestElement = 32;
  const int64_t size = plan_.element_size(operand);
  Transfer alone{};
  alone.operands[alone.channels++] = operand;
  alone.is_output = has(needs.outputs, operand);
  alone.moves_rows =
      joins_rows_ && plan_.col_stride(operand) == size && plan_.cols() * size <= kLongestElement;
  alone.element_size = alone.moves_rows ? plan_.cols() * size : size;
  alone.step = alone.moves_rows ? plan_.row_stride(operand) : plan_.col_stride(operand);
  // Channels move together a run at a time, which is slower for a short row.
  const bool has_long_runs =
      !joins_rows_ || alone.moves_rows || plan_.row_stride(operand) == plan_.cols() * alone.step;
  for (Transfer& transfer : transfers_) {
    if (needs.locations == nullptr || !has_long_runs) break;
    const size_t first = transfer.operands[0];
    const BufferOffset& next = needs.locations[operand];
    const int64_t taken = transfer.channels * alone.element_size;
    const bool follows = needs.locations[first].buffer == next.buffer &&
                         needs.locations[first].offset + taken == next.offset &&
                         plan_.element_size(first) == size &&
                         plan_.have_same_strides(first, operand);
    const bool fits = transfer.channels < kMaxChannels && taken + alone.element_size <= alone.step;
    if (follows && fits && transfer.is_output == alone.is_output) {
      transfer.operands[transfer.channels++] = operand;
      return;
    }
  }
  transfers_.push_back(alone);
}

BlockLayout BlockLoop::layout() const {
  BlockLayout layout;
  layout.streamed = streamed_;
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    if (has(staged_, k) || plan_.col_stride(k) != 0) continue;
    layout.splats |= 1U << k;
    if (plan_.rows() == 1 || plan_.row_stride(k) == 0) layout.scalars |= 1U << k;
  }
  return layout;
}

BlockShape BlockLoop::choose_block(int64_t widest) const {
  // What the buffers may take of L1.
  constexpr int64_t kCachedBytes = int64_t{32} * 1024;
  // Of the widest element: long enough to amortize a call, and short enough that every stream stays
  // in flight while the transfers take turns.
  constexpr int64_t kBlockBytes = 8192;
  constexpr int64_t kFewestElements = 32;
  int64_t bytes = 0;
  bool stages_one_row = true;
  for (const Transfer& transfer : transfers_) {
    bytes += transfer.channels * plan_.element_size(transfer.operands[0]);
    stages_one_row &= !stages_rows(transfer.operands[0]);
  }
  const int64_t room = std::max(
      kFewestElements, round_down(kCachedBytes / std::max<int64_t>(bytes, 1), kWidestVector));
  const int64_t wanted = std::min(kBlockBytes / widest, room);
  const int64_t rows = plan_.rows();
  const int64_t cols = plan_.cols();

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
  if (cols <= wanted) return {stages_one_row ? rows : std::min(rows, wanted / cols), cols};
  // One staged row serves many, but strips that are too tall would defeat the prefetchers.
  constexpr int64_t kStripRows = 8;
  // A row that is a little too long is better whole than with a short end.
  return {stages_one_row ? kStripRows : 1,
          cols <= std::min(room, wanted + (wanted / 2)) ? cols : round_down(wanted, kWidestVector)};
}

void BlockLoop::lay_out_staging() {
  for (Transfer& transfer : transfers_) {
    const size_t k = transfer.operands[0];
    const int64_t rows = stages_rows(k) ? block_.rows : 1;
    transfer.plane_bytes = round_up(rows * block_.cols * plan_.element_size(k), kCacheLineBytes);
    for (size_t channel = 0; channel < transfer.channels; ++channel) {
      offsets_[transfer.operands[channel]] = static_cast<int32_t>(staged_bytes_);
      staged_bytes_ += transfer.plane_bytes;
    }
  }
}

/// An output that is also an input has been read into the caches already.
bool BlockLoop::writes_in_place(std::byte* const* origins) const {
  const size_t count = plan_.operand_count();
  for (size_t k = 0; k < count; ++k) {
    if (has(streamed_, k) && std::count(origins, origins + count, origins[k]) > 1) return true;
  }
  return false;
}

/// The window is over the merged axes, so dense operands are cut into even stretches of memory.
void BlockLoop::split(const WindowSplitter& splitter, const Cost& cost,
                      detail::WindowTask run) const {
  const LoopPlan::Part whole = plan_.whole();
  const Window window{
      {0, whole.tiles}, {0, whole.rows}, {0, whole.cols, joins_rows_ ? whole.cols : 1}};
  splitter.split(window, {plan_.tile_stride(0), plan_.row_stride(0), plan_.col_stride(0)},
                 cost.least_of(window.num_iterations_total()), run);
}

LoopPlan::Part BlockLoop::part_for(const Window& window) {
  const auto length = [&](size_t axis) { return window[axis].end() - window[axis].start(); };
  return {window[0].start(), length(0), window[1].start(), length(1), window[2].start(), length(2)};
}

void BlockLoop::move(const Transfer& transfer, std::byte* const* bases, std::byte* staged,
                     int64_t rows, int64_t cols) const {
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

  std::byte* buffer = staged + offsets_[k];
  const int64_t size = plan_.element_size(k);
  const int64_t row_stride = plan_.row_stride(k);
  if (!stages_rows(k)) rows = 1;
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

void BlockLoop::read(std::byte* const* bases, std::byte* staged, int64_t rows, int64_t cols,
                     Held* held) const {
  for (const Transfer& transfer : transfers_) {
    Held& there = *held++;
    const std::byte* source = bases[transfer.operands[0]];
    if (transfer.is_output || (source == there.source && rows <= there.rows && cols <= there.cols))
      continue;
    there = {source, rows, cols};
    move(transfer, bases, staged, rows, cols);
  }
}

void BlockLoop::write(std::byte* const* bases, std::byte* staged, int64_t rows,
                      int64_t cols) const {
  for (const Transfer& transfer : transfers_) {
    if (transfer.is_output) move(transfer, bases, staged, rows, cols);
  }
}

void BlockLoop::describe(bool outputs, std::vector<std::string>& names) const {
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
