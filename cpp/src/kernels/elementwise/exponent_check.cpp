#include "kernels/elementwise/exponent_check.h"

#include <cstring>

#include "core/errors.h"
#include "kernels/common/block_loop.h"

namespace lanewise {
namespace {

/// Every element of a row, ORed into whichever part of a word it falls in.
uint64_t union_of(const std::byte* row, int64_t bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, row + (bytes - (bytes % 8)), bytes % 8);
  for (int64_t at = 0; at + 8 <= bytes; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, row + at, 8);
    bits |= word;
  }
  return bits;
}

}  // namespace

void check_exponents(const ITensorInfo& exponents, std::byte* origin, Isa isa,
                     const WindowSplitter* splitter) {
  const auto size = static_cast<int64_t>(exponents.element_size());
  LoopPlan plan(exponents.tensor_shape(), 1);
  plan.add(size, exponents.strides_in_bytes());
  plan.finish();
  uint64_t signs = 0;
  for (int64_t end = size; end <= 8; end += size) signs |= uint64_t{1} << ((8 * end) - 1);
  const auto check = [&](const ukernels::Block& block) {
    const ukernels::Rows& rows = block.operands[0];
    for (int64_t row = 0; row < block.rows; ++row) {
      if ((union_of(rows.data + (row * rows.stride), block.cols * size) & signs) == 0) continue;
      throw Error(
          invalid_value("power", "expected no negative x2 for a power of integers, got one"));
    }
  };
  BlockLoop(plan, {1, 0, 0, 0, 64 / size}, isa)
      .run({&origin, splitter}, moving(size) * exponents.num_elements(), check);
}

}  // namespace lanewise
