#include "kernels/elementwise/program_loop.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/platform/thread_scratch.h"
#include "core/tensor/loop_plan.h"
#include "kernels/common/block_sizes.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/elementwise/agenda.h"
#include "kernels/elementwise/byte_functions.h"
#include "kernels/elementwise/chain_writer.h"
#include "kernels/elementwise/formula.h"
#include "kernels/elementwise/routine.h"
#include "kernels/elementwise/staging.h"

namespace lanewise {
namespace {

using Operand = ProgramLoop::Operand;

// Holds 32 elements of every value and every operand of the largest program, and its spills.
constexpr int64_t kScratchBytes = 56 * 1024;
// What a block may use of it where there is a choice, leaving L1 room for the operands.
constexpr int64_t kCachedBytes = 20 * 1024;
// Of the widest value: long enough to amortize a call, and short enough that every stream stays in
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

Formula prepared(Formula formula, const std::vector<Operand>& operands, int64_t total,
                 ProgramLoop::Result result) {
  uint32_t overwritten = 0;
  for (Formula::Output& output : formula.outputs) {
    output.overwritten = operands[output.operand].overwritten;
    overwritten |= output.overwritten;
  }
  // Inputs are passed on last, when another output would have replaced them.
  if (formula.outputs.size() > 1) formula.copy_inputs(overwritten);
  tabulate(formula, total);
  if (result == ProgramLoop::Result::kSummed) formula.sum_output();
  return formula;
}

uint32_t outputs_of(const Formula& formula) {
  uint32_t outputs = 0;
  for (const Formula::Output& output : formula.outputs) outputs |= 1U << output.operand;
  return outputs;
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
  Contents(Formula source, const TensorShape& loop_shape, std::vector<Operand> given, int64_t total,
           Result result);

  bool sums() const { return formula.terms.back().is_sum; }
  /// Whether all it does is to copy an input or a constant, which needs no staging in any layout.
  bool only_copies() const { return formula.terms.size() == 1 && formula.outputs.size() == 1; }
  BlockShape choose_block(const Agenda& agenda) const;
  void copy(std::byte* const* origins) const;
  void clear_sums(std::byte* const* origins) const;
  void compute(std::byte* const* origins) const;
  void run(std::byte* const* origins) const { only_copies() ? copy(origins) : compute(origins); }

  TensorShape shape;
  std::vector<Operand> operands;
  LoopPlan plan;
  Formula formula;
  Staging staging;
  uint32_t streamed = 0;
  BlockShape block{};
  Routine routine;
};

ProgramLoop::Contents::Contents(Formula source, const TensorShape& loop_shape,
                                std::vector<Operand> given, int64_t total, Result result)
    : shape(loop_shape),
      operands(std::move(given)),
      plan(plan_loop(shape, operands)),
      formula(prepared(std::move(source), operands, total, result)),
      staging(plan, operands, inputs_of(formula), outputs_of(formula), formula.isa) {
  if (only_copies()) return;
  for (const Formula::Output& output : formula.outputs) {
    // An output that is also an input has been read into the caches already.
    const bool is_large = operands[output.operand].buffer_bytes >= ukernels::kStreamingBytes &&
                          output.overwritten == 0;
    if (is_large && !sums() && !staging.is_staged(output.operand)) streamed |= 1U << output.operand;
  }
  const Agenda agenda(formula, staging, streamed);
  block = choose_block(agenda);
  routine = Routine(formula, agenda, staging, block, staging.lay_out(block), streamed);
  // Operands that would each fit in the last cache still push one another out of it.
  size_t all_bytes = 0;
  for (const Operand& operand : operands) all_bytes += operand.buffer_bytes;
  for (size_t k = 0; k < operands.size(); ++k) {
    const bool runs_on = plan.rows() == 1 || plan.row_stride(k) == plan.cols() * plan.col_stride(k);
    const bool is_far = operands[k].buffer_bytes >= kFarBytes && (streamed >> k & 1) == 0;
    if (!is_far || !runs_on || plan.col_stride(k) != plan.element_size(k)) continue;
    routine.prefetch(staging.place_of(k), all_bytes >= ukernels::kStreamingBytes);
  }
}

BlockShape ProgramLoop::Contents::choose_block(const Agenda& agenda) const {
  const int64_t bytes = staging.bytes_per_element() + agenda.slot_bytes_per_element();
  if (bytes == 0 && agenda.groups.size() - agenda.cell_count <= 1 && formula.outputs.size() == 1)
    return {plan.rows(), plan.cols()};
  int64_t widest = 1;
  for (const Formula::Term& term : formula.terms) widest = std::max<int64_t>(widest, term.size);
  constexpr int64_t kFewestElements = 32;
  const int64_t room = std::max(
      kFewestElements, round_down(kCachedBytes / std::max<int64_t>(bytes, 1), kWidestVector));
  // Each transfer is one more call to amortize.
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
  const bool streams = streamed != 0;

  const ThreadScratch scratch(kScratchBytes);
  std::byte* bases[kBaseCount];
  bases[kScratchBase] = scratch.data();
  bases[kConstantBase] = const_cast<std::byte*>(routine.constants());
  Staging::Held held[LoopPlan::kMaxOperands];
  const size_t transfers = staging.transfer_count();
  for (size_t i = 0; i < transfers; ++i) held[i] = {};

  plan.for_each_tile(origins, [&](std::byte* const* corners) {
    std::copy_n(corners, count, bases);
    routine.start_tile(bases);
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

/// A function of a byte and of scalars can have a table, or products in place of its divisions,
/// only once those are known. This keeps the loop for their latest values.
class ProgramLoop::Specializer {
 public:
  Specializer(Formula formula, uint32_t scalars, int64_t total)
      : formula_(std::move(formula)), scalars_(scalars), total_(total) {}

  /// A bit for each input of one element, if the formula gains by knowing their values.
  static uint32_t scalars_to_bind(const Formula& formula, const std::vector<Operand>& operands,
                                  int64_t total) {
    // The values may differ at each call, and this many elements take as long as planning anew.
    constexpr int64_t kFewestElements = int64_t{32} * 1024;
    const std::byte zero[sizeof(uint64_t)] = {};
    const std::byte* zeros[Program::kMaxOperands];
    uint32_t scalars = 0;
    for (size_t k = 0; k < operands.size(); ++k) {
      zeros[k] = zero;
      if (operands[k].strides == Strides::filled(operands[k].strides.size(), 0)) scalars |= 1U << k;
    }
    scalars &= inputs_of(formula);
    if (total < kFewestElements || scalars == 0) return 0;
    const Formula bound = formula.with_constants(scalars, zeros);
    const auto divides_bytes = [&](const Formula::Term& term) {
      return term.is(Op::kDivide) && Formula::number(bound.input_of(term, 1)) &&
             byte_source_of(bound, term.inputs[0]);
    };
    const bool gains = gains_by_tables(bound, total) ||
                       std::any_of(bound.terms.begin(), bound.terms.end(), divides_bytes);
    return gains ? scalars : 0;
  }

  void run(const Contents& general, std::byte* const* origins) {
    Values values{};
    for (size_t k = 0; k < general.operands.size(); ++k) {
      if (has(scalars_, k)) std::memcpy(&values[k], origins[k], general.operands[k].element_size);
    }
    const auto specialize = [&] {
      return std::make_shared<Contents>(formula_.with_constants(scalars_, origins), general.shape,
                                        general.operands, total_, Result::kStored);
    };
    // No thread waits for another, which a fork may have left behind.
    std::shared_ptr<const Contents> loop;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock.owns_lock()) {
      if (latest_ == nullptr || values != latest_values_) {
        latest_ = specialize();
        latest_values_ = values;
      }
      loop = latest_;
    }
    (loop != nullptr ? loop : specialize())->run(origins);
  }

  /// Null before the first run.
  std::shared_ptr<const Contents> latest() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    return lock.owns_lock() ? latest_ : nullptr;
  }

 private:
  using Values = std::array<uint64_t, Program::kMaxOperands>;

  const Formula formula_;
  const uint32_t scalars_;
  const int64_t total_;
  std::mutex mutex_;
  Values latest_values_{};
  std::shared_ptr<const Contents> latest_;
};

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
                         std::vector<Operand> operands, int64_t total, Result result) {
  Formula formula(program);
  const uint32_t scalars = Specializer::scalars_to_bind(formula, operands, total);
  if (scalars != 0 && result == Result::kStored)
    specializer_ = std::make_shared<Specializer>(formula, scalars, total);
  contents_ =
      std::make_shared<Contents>(std::move(formula), shape, std::move(operands), total, result);
}

void ProgramLoop::run(std::byte* const* origins) const {
  specializer_ != nullptr ? specializer_->run(*contents_, origins) : contents_->run(origins);
}

std::string ProgramLoop::describe() const {
  std::shared_ptr<const Contents> loop = specializer_ != nullptr ? specializer_->latest() : nullptr;
  if (loop == nullptr) loop = contents_;
  const Formula& formula = loop->formula;
  std::vector<std::string> names;
  if (loop->only_copies()) {
    names.emplace_back(formula.terms[0].kind == Formula::Kind::kInput ? "copy" : "fill");
  } else {
    loop->staging.describe(false, names);
    loop->routine.describe(formula, names);
    loop->staging.describe(true, names);
  }
  std::string text = to_string(formula.isa);
  for (size_t i = 0; i < names.size(); ++i) text += (i == 0 ? " " : ", ") + names[i];
  return text;
}

}  // namespace lanewise
