#include "kernels/program_loop.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/loop_plan.h"
#include "core/thread_scratch.h"
#include "kernels/agenda.h"
#include "kernels/block_sizes.h"
#include "kernels/byte_functions.h"
#include "kernels/chain_writer.h"
#include "kernels/formula.h"
#include "kernels/routine.h"
#include "kernels/staging.h"
#include "kernels/strided_copy.h"

namespace lanewise {
namespace {

using Operand = ProgramLoop::Operand;

// Holds 32 elements of every value and every operand of the largest program, and its spills.
constexpr int64_t kScratchBytes = 56 * 1024;
// What a block may use of it where there is a choice, leaving L1 room for the operands.
constexpr int64_t kCachedBytes = 20 * 1024;
// Of the widest value: long enough to repay a call, and short enough that every stream stays in
// flight while the steps take turns.
constexpr int64_t kBlockBytes = 4096;

// Prefetching by hand gains for buffers of this size, and loses for those in L2.
constexpr size_t kFarBytes = size_t{1} << 20;

LoopPlan plan_loop(const TensorShape& shape, const std::vector<Operand>& operands) {
  LoopPlan plan(shape);
  for (const Operand& operand : operands)
    plan.add({nullptr, operand.element_size, operand.strides});
  plan.finish();
  return plan;
}

Formula formula_of(const Program& program, int64_t total, ProgramLoop::Result result) {
  Formula formula(program);
  tabulate(formula, total);
  if (result == ProgramLoop::Result::kSummed) formula.sum_output();
  return formula;
}

uint32_t inputs_of(const Formula& formula) {
  uint32_t inputs = 0;
  for (const Formula::Term& term : formula.terms) {
    if (term.kind == Formula::Kind::kInput) inputs |= 1U << term.operand;
  }
  return inputs;
}

}  // namespace

struct ProgramLoop::Contents {
  Contents(const Program& program, const TensorShape& loop_shape, std::vector<Operand> given,
           int64_t total, Result result);

  bool sums() const { return formula.terms.back().is_sum; }
  /// Whether all it does is to copy an input or a constant, which needs no staging in any layout.
  bool only_copies() const { return formula.terms.size() == 1 && formula.outputs.size() == 1; }
  BlockShape choose_block(const Agenda& agenda) const;
  void copy(std::byte* const* origins) const;
  void clear_sums(std::byte* const* origins) const;
  void compute(std::byte* const* origins) const;

  TensorShape shape;
  std::vector<Operand> operands;
  LoopPlan plan;
  Formula formula;
  Staging staging;
  uint32_t streamed = 0;
  BlockShape block{};
  Routine routine;
};

ProgramLoop::Contents::Contents(const Program& program, const TensorShape& loop_shape,
                                std::vector<Operand> given, int64_t total, Result result)
    : shape(loop_shape),
      operands(std::move(given)),
      plan(plan_loop(shape, operands)),
      formula(formula_of(program, total, result)),
      staging(plan, operands, inputs_of(formula), program.outputs(), program.isa()) {
  if (only_copies()) return;
  for (const Formula::Output& output : formula.outputs) {
    const bool is_large = operands[output.operand].buffer_bytes >= ukernels::kStreamingBytes;
    if (is_large && !sums() && !staging.is_staged(output.operand)) streamed |= 1U << output.operand;
  }
  const Agenda agenda(formula, staging, streamed);
  block = choose_block(agenda);
  routine = Routine(formula, agenda, staging, block, staging.lay_out(block), streamed);
  for (size_t k = 0; k < operands.size(); ++k) {
    const bool runs_on = plan.rows() == 1 || plan.row_stride(k) == plan.cols() * plan.col_stride(k);
    const bool is_far = operands[k].buffer_bytes >= kFarBytes && (streamed >> k & 1) == 0;
    if (!is_far || !runs_on || plan.col_stride(k) != plan.element_size(k)) continue;
    const bool is_input = (program.outputs() >> k & 1) == 0;
    routine.prefetch(staging.place_of(k),
                     is_input && operands[k].buffer_bytes >= ukernels::kStreamingBytes);
  }
}

BlockShape ProgramLoop::Contents::choose_block(const Agenda& agenda) const {
  const int64_t bytes =
      staging.bytes_per_element() + (agenda.slot_count * agenda.slot_element_size);
  if (bytes == 0 && agenda.groups.size() <= 1 && formula.outputs.size() == 1)
    return {plan.rows(), plan.cols()};
  int64_t widest = 1;
  for (const Formula::Term& term : formula.terms) widest = std::max<int64_t>(widest, term.size);
  constexpr int64_t kFewestElements = 32;
  const int64_t room = std::max(
      kFewestElements, round_down(kCachedBytes / std::max<int64_t>(bytes, 1), kWidestVector));
  // Each transfer is one more call to repay.
  const int64_t block_bytes = staging.transfer_count() > 0 ? 2 * kBlockBytes : kBlockBytes;
  return staging.choose_block(block_bytes / widest, room);
}

void ProgramLoop::Contents::copy(std::byte* const* origins) const {
  const Formula::Term& term = formula.terms[0];
  const Operand& out = operands[0];
  // Views do not say whether they are read or written.
  View from{const_cast<std::byte*>(term.constant), out.element_size, out.strides};
  if (term.kind == Formula::Kind::kInput) {
    from = {origins[term.operand], out.element_size, operands[term.operand].strides};
  } else {
    std::fill(from.strides.begin(), from.strides.end(), 0);
  }
  if (from.data == origins[0] && from.strides == out.strides) return;
  StridedCopier(formula.isa, out.buffer_bytes)
      .copy(shape, from, {origins[0], out.element_size, out.strides});
}

void ProgramLoop::Contents::clear_sums(std::byte* const* origins) const {
  plan.for_each_tile(origins, [this](std::byte* const* corners) {
    for (int64_t row = 0; row < plan.rows(); ++row)
      std::memset(corners[0] + (row * plan.row_stride(0)), 0, sizeof(double));
  });
}

void ProgramLoop::Contents::compute(std::byte* const* origins) const {
  if (sums()) clear_sums(origins);
  const size_t count = operands.size();
  // An output that is also an input has been read into the caches already.
  const bool streams =
      streamed != 0 && std::find(origins + 1, origins + count, origins[0]) == origins + count;

  const ThreadScratch scratch(kScratchBytes);
  std::byte* bases[kBaseCount];
  bases[kScratchBase] = scratch.data();
  bases[kConstantBase] = const_cast<std::byte*>(routine.constants());
  Staging::Held held[LoopPlan::kMaxOperands];
  const size_t transfers = staging.transfer_count();
  for (size_t i = 0; i < transfers; ++i) held[i] = {};

  plan.for_each_tile(origins, [&](std::byte* const* corners) {
    for (int64_t row = 0; row < plan.rows(); row += block.rows) {
      const int64_t rows = std::min(block.rows, plan.rows() - row);
      for (int64_t col = 0; col < plan.cols(); col += block.cols) {
        const int64_t cols = std::min(block.cols, plan.cols() - col);
        for (size_t k = 0; k < count; ++k)
          bases[k] = corners[k] + ((row * plan.row_stride(k)) + (col * plan.col_stride(k)));
        if (transfers != 0) staging.read(bases, rows, cols, held);
        routine.run(bases, rows, cols, streams);
        if (transfers != 0) staging.write(bases, rows, cols);
      }
    }
  });
  if (streams) ukernels::copies_for(formula.isa)->finish_streaming();
}

bool ProgramLoop::suits_sums(Isa isa, const TensorShape& shape,
                             const std::vector<Operand>& operands) {
  if (chain_for(isa, DataType::F32) == nullptr) return false;
  const LoopPlan plan = plan_loop(shape, operands);
  // Other rows would be joined or staged, which sums cannot be.
  if (plan.cols() < Program::kShortRow && plan.cols() % kWidestVector != 0) return false;
  for (size_t k = 1; k < operands.size(); ++k) {
    if (plan.col_stride(k) != 0 && plan.col_stride(k) != plan.element_size(k)) return false;
  }
  return plan.col_stride(0) == 0;
}

ProgramLoop::ProgramLoop(const Program& program, const TensorShape& shape,
                         std::vector<Operand> operands, int64_t total, Result result)
    : contents_(std::make_shared<Contents>(program, shape, std::move(operands), total, result)) {}

void ProgramLoop::run(std::byte* const* origins) const {
  contents_->only_copies() ? contents_->copy(origins) : contents_->compute(origins);
}

std::string ProgramLoop::describe() const {
  const Formula& formula = contents_->formula;
  std::vector<std::string> names;
  if (contents_->only_copies()) {
    names.emplace_back(formula.terms[0].kind == Formula::Kind::kInput ? "copy" : "fill");
  } else {
    contents_->staging.describe(false, names);
    contents_->routine.describe(formula, names);
    contents_->staging.describe(true, names);
  }
  std::string text = to_string(formula.isa);
  for (size_t i = 0; i < names.size(); ++i) text += (i == 0 ? " " : ", ") + names[i];
  return text;
}

}  // namespace lanewise
