#include "kernels/elementwise/cpu_exponent_check_kernel.h"

#include <cstring>

#include "core/errors.h"
#include "kernels/common/block_loop.h"
#include "kernels/common/checks.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "power";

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

void CpuExponentCheckKernel::configure(const ITensorInfo* exponents) {
  check_input(kOp, "x2", exponents).throw_if_error();
  exponents_ = *exponents;
  isa_ = get_isa();
  IKernel::configure(Window::of(exponents->tensor_shape()), exponents->strides_in_bytes());
}

void CpuExponentCheckKernel::run_op(ITensorPack& tensors, const Window& window,
                                    const ThreadInfo& /*info*/) {
  check_window(window);
  const ITensor& exponents = PackReader(kOp, tensors).input(ACL_SRC_1, "x2", exponents_);
  if (window.num_iterations_total() == 0) return;

  LoopPlan plan(shape_of(window));
  plan.add(view_of(exponents, window));
  plan.finish();
  const int64_t size = plan.element_size(0);
  uint64_t seen = 0;
  BlockLoop(plan, {0, 0, 64 / size}, isa_).run([&](const ukernels::Block& block) {
    const ukernels::Rows& rows = block.operands[0];
    for (int64_t row = 0; row < block.rows; ++row)
      seen |= union_of(rows.data + (row * rows.stride), block.cols * size);
  });
  for (int64_t end = size; end <= 8; end += size) {
    if ((seen >> ((8 * end) - 1) & 1) != 0) {
      throw Error(invalid_value(kOp, "expected no negative x2 for a power of integers, got one"));
    }
  }
}

size_t CpuExponentCheckKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return iterations_worth_a_thread(exponents_.element_size());
}

}  // namespace lanewise
