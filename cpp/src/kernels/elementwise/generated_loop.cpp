#include "kernels/elementwise/generated_loop.h"

#include <algorithm>

#include "core/platform/thread_scratch.h"

namespace lanewise {
namespace {

using ukernels::Block;
using ukernels::Rows;

static_assert(jit::kMaxOperands == Program::kMaxOperands);

BlockLayout without_streaming(BlockLayout layout) {
  layout.streamed = 0;
  return layout;
}

int64_t bytes_to_line(const std::byte* address) {
  return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(address) % kCacheLineBytes);
}

}  // namespace

GeneratedLoop::Version::Version(const Program& program, const BlockLayout& layout) {
  code = jit::code_for(formula_of(program, layout, constants));
  if (code != nullptr) constants.append(code->literals.data(), code->literals.size());
}

GeneratedLoop::GeneratedLoop(const Program& program, const BlockLayout& layout)
    : plain_(program, without_streaming(layout)),
      streamed_(layout.streamed & program.output_operands()),
      is_summed_(program.is_summed()) {
  if (streamed_ == 0 || !has_code()) return;
  streaming_ = std::make_unique<Version>(program, layout);
  if (streaming_->code == nullptr) streamed_ = 0;
}

const GeneratedLoop::Version& GeneratedLoop::version_for(const Block& block) const {
  for (uint32_t left = streamed_; left != 0; left &= left - 1) {
    const Rows& out = block.operands[__builtin_ctz(left)];
    const bool rows_are_aligned = block.rows == 1 || out.stride % kCacheLineBytes == 0;
    if (!out.is_streaming || bytes_to_line(out.data) != 0 || !rows_are_aligned) return plain_;
  }
  return streamed_ != 0 ? *streaming_ : plain_;
}

/// Gives the first position that it has not written, whose row is the block's count if there is
/// none.
GeneratedLoop::Position GeneratedLoop::call(const Block& block, size_t operand_count) const {
  const Version& version = version_for(block);
  const jit::Code& code = *version.code;
  jit::Arguments arguments;  // NOLINT(*-member-init): it reads only the operands that there are.
  arguments.rows = block.rows;
  arguments.cols = block.cols;
  arguments.tail = block.cols & (code.step - 1);
  for (size_t k = 0; k < operand_count; ++k)
    arguments.operands[k] = {block.operands[k].data, block.operands[k].stride};
  const ThreadScratch frame(code.frame_bytes);
  const int64_t col = code.pages.entry()(&arguments, version.constants.begin(), frame.data());
  // The sum of a row that was left is lost.
  return {block.rows - arguments.rows, arguments.rows == 0 || is_summed_ ? 0 : col};
}

void GeneratedLoop::run_resuming(const Block& block, const OpLoops& op_loops) const {
  // Rare lanes come in clusters, and leaving the loop for each would cost more than the op loops
  // do.
  constexpr int64_t kStretch = kSummedCols;
  const BlockOperands& operands = op_loops.operands();
  Position at = call(block, operands.count());
  if (at.row == block.rows) return;
  Rows moved[Program::kMaxOperands];
  const auto rest = [&](int64_t most) {
    const int64_t cols = std::min(block.cols - at.col, most);
    const int64_t rows = cols == block.cols ? std::min(block.rows - at.row, most / cols) : 1;
    return operands.part_of(block, at.row, at.col, {rows, cols}, moved);
  };
  const auto pass = [&](const Block& part) {
    at.col += part.cols;
    if (at.col == block.cols) at = {at.row + part.rows, 0};
  };
  while (at.row < block.rows) {
    const Block stretch = rest(kStretch);
    op_loops.run(stretch);
    pass(stretch);
    while (at.row < block.rows) {
      const Block part = rest(block.rows * block.cols);
      const Position stop = call(part, operands.count());
      if (stop.row < part.rows) {
        at = {at.row + stop.row, at.col + stop.col};
        break;
      }
      pass(part);
    }
  }
}

/// The columns after which a streamed output starts a cache line, or else the most bytes of
/// operands do. A vector that straddles two lines costs double.
int64_t GeneratedLoop::unaligned_cols(const Block& row, const BlockOperands& operands) const {
  uint8_t votes[kCacheLineBytes] = {};
  int64_t best = 0;
  for (size_t k = 0; k < operands.count(); ++k) {
    const int64_t size = operands.col_stride(k);
    const int64_t bytes = bytes_to_line(row.operands[k].data);
    if (size == 0 || (bytes & (size - 1)) != 0) continue;
    const int64_t cols = bytes >> __builtin_ctzll(size);
    if (has(streamed_, k)) return cols;
    votes[cols] += (size + 1) / 2;
    if (votes[cols] > votes[best]) best = cols;
  }
  return best;
}

void GeneratedLoop::run(const Block& block, const OpLoops& op_loops) const {
  constexpr int64_t kWorthAligning = 4096;
  // The bits of a sum must not depend on addresses.
  if (block.cols < kWorthAligning || is_summed_) return run_resuming(block, op_loops);
  const BlockOperands& operands = op_loops.operands();
  Rows moved[Program::kMaxOperands];
  for (int64_t row = 0; row < block.rows; ++row) {
    const auto columns = [&](int64_t begin, int64_t end) {
      return operands.part_of(block, row, begin, {1, end - begin}, moved);
    };
    const int64_t lead = unaligned_cols(columns(0, block.cols), operands);
    if (lead > 0) run_resuming(columns(0, lead), op_loops);
    run_resuming(columns(lead, block.cols), op_loops);
  }
}

}  // namespace lanewise
