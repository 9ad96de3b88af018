#include "kernels/elementwise/program_loop.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace lanewise {

namespace {

using Term = Program::Term;
using Kind = Program::Kind;

/// A cast cannot bypass the caches by itself. A copy that does is worth it only if the cast widens.
bool is_streamed(const Program& program, const Term& output, size_t buffer_bytes) {
  const bool narrows = output.cast != nullptr && output.size <= program.input_of(output, 0).size;
  return buffer_bytes >= ukernels::kStreamingBytes && !output.is_sum && !narrows;
}

/// Whether an input has one value for each of many short rows, as the scales of small blocks do.
bool has_values_for_short_rows(const LoopPlan& plan) {
  constexpr int64_t kManyRows = 256;
  constexpr int64_t kShortRow = 128;
  if (plan.rows() < kManyRows || plan.cols() >= kShortRow) return false;
  for (size_t k = 1; k < plan.operand_count(); ++k) {
    if (plan.col_stride(k) == 0 && plan.row_stride(k) != 0) return true;
  }
  return false;
}

}  // namespace

ProgramLoop::ProgramLoop(const Program& program, const LoopPlan& plan, const size_t* buffer_bytes,
                         const BufferOffset* locations)
    : program_(program),
      plan_(plan),
      form_(choose_form(buffer_bytes[0])),
      blocks_(plan, needs_of(buffer_bytes, locations), program.isa) {
  if (form_ != Form::kProgram) return;
  BlockLayout layout = blocks_.layout();
  layout.prefetched = worth_prefetching(buffer_bytes);
  ready_.emplace(program, layout);
}

ProgramLoop::Form ProgramLoop::choose_form(size_t output_bytes) const {
  const auto& terms = program_.terms;
  if (program_.outputs.size() > 1 || program_.is_summed()) return Form::kProgram;
  if (terms.size() == 1) return Form::kCopy;
  if (has_values_for_short_rows(plan_)) return Form::kProgram;
  // What is the same along a row, a BlockProgram computes once.
  bool varies = false;
  for (const Term* term = terms.begin(); term != &terms.back(); ++term) {
    if (term->arity > 0) return Form::kProgram;
    varies |= term->kind == Kind::kInput && plan_.col_stride(term->operand) != 0;
  }
  const bool casts =
      terms.back().cast != nullptr && !is_streamed(program_, terms.back(), output_bytes);
  return varies && (terms.back().loop != nullptr || casts) ? Form::kOneTerm : Form::kProgram;
}

BlockNeeds ProgramLoop::needs_of(const size_t* buffer_bytes, const BufferOffset* locations) const {
  uint32_t large = 0;
  for (const Program::Output& output : program_.outputs) {
    if (output.overwritten == 0 &&
        is_streamed(program_, program_.terms[output.term], buffer_bytes[output.operand]))
      large |= 1U << output.operand;
  }
  if (form_ == Form::kCopy) return {0, 0, 0, large, 0};
  BlockNeeds needs = BlockProgram::needs_of(program_, has_values_for_short_rows(plan_));
  needs.large_outputs = large;
  needs.locations = locations;
  return needs;
}

/// Prefetching by hand gains for inputs that are beyond the caches, and loses for the others.
uint32_t ProgramLoop::worth_prefetching(const size_t* buffer_bytes) const {
  constexpr size_t kFarBytes = size_t{1} << 20;
  size_t all_bytes = 0;
  uint32_t far = 0;
  for (size_t k = 0; k < plan_.operand_count(); ++k) {
    const int64_t step = plan_.col_stride(k);
    const bool runs_on = plan_.rows() == 1 || plan_.row_stride(k) == plan_.cols() * step;
    far |= uint32_t{buffer_bytes[k] >= kFarBytes && runs_on && step == plan_.element_size(k)} << k;
    all_bytes += buffer_bytes[k];
  }
  // Operands that would each fit in the last cache still push one another out of it.
  return all_bytes >= ukernels::kStreamingBytes ? far : 0;
}

void ProgramLoop::run(const KernelCall& call, const Cost& cost) const {
  if (form_ == Form::kCopy) return copy(call, cost);
  if (form_ == Form::kProgram) return run_program(call, cost);
  blocks_.run(call, cost, [this](const ukernels::Block& block) { run_one_term(block); });
}

void ProgramLoop::copy(const KernelCall& call, const Cost& cost) const {
  const Term& term = program_.terms[0];
  const auto on_block = [&](std::byte* const* bases, std::byte* /*staged*/, int64_t rows,
                            int64_t cols, bool streams) {
    const auto matrix = [&](size_t k) {
      return ukernels::Matrix{bases[k], plan_.row_stride(k), plan_.col_stride(k)};
    };
    // A copy only reads its source.
    const ukernels::Matrix from =
        term.kind == Kind::kInput ? matrix(term.operand)
                                  : ukernels::Matrix{const_cast<std::byte*>(term.constant), 0, 0};
    if (from.data != bases[0])
      ukernels::copies_for(program_.isa)->copy({rows, cols, term.size, from, matrix(0), streams});
  };
  blocks_.run_by_corners(call, cost, on_block);
}

inline void ProgramLoop::run_one_term(const ukernels::Block& block) const {
  const Term& only = program_.terms.back();
  const ukernels::Rows& out = block.operands[0];
  ukernels::Span span{out.data, {}, block.cols, 0, out.is_streaming};
  int64_t strides[kMaxArity] = {};
  for (size_t i = 0; i < only.arity; ++i) {
    const Term& input = program_.input_of(only, i);
    const bool is_constant = input.kind == Kind::kConstant;
    const ukernels::Rows& rows = block.operands[input.operand];
    span.inputs[i] = is_constant ? input.constant : rows.data;
    span.splats |= unsigned{is_constant || rows.is_splat} << i;
    strides[i] = is_constant ? 0 : rows.stride;
  }
  for (int64_t left = block.rows;;) {
    only.compute(span);
    if (--left == 0) return;
    span.out += out.stride;
    for (size_t i = 0; i < only.arity; ++i) span.inputs[i] += strides[i];
  }
}

void ProgramLoop::run_program(KernelCall call, const Cost& cost) const {
  if (program_.is_summed()) {
    call.splitter = nullptr;  // Threads would add to one total.
    plan_.for_each_tile(call.origins, [this](std::byte* const* corners) {
      for (int64_t row = 0; row < plan_.rows(); ++row)
        std::memset(corners[0] + (row * plan_.row_stride(0)), 0, sizeof(double));
    });
  }
  blocks_.run(call, cost, [this](const ukernels::Block& block) { ready_->run(block); });
}

std::string ProgramLoop::describe() const {
  const Term& last = program_.terms.back();
  std::vector<std::string> names;
  blocks_.describe(false, names);
  if (form_ == Form::kCopy) names.emplace_back(last.kind == Kind::kInput ? "copy" : "fill");
  if (form_ == Form::kOneTerm) names.push_back(program_.name_of(last));
  if (form_ == Form::kProgram) ready_->describe(names);
  blocks_.describe(true, names);
  std::string text = to_string(program_.isa);
  for (size_t i = 0; i < names.size(); ++i) text += (i == 0 ? " " : ", ") + names[i];
  return text;
}

}  // namespace lanewise
