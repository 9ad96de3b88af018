#include "kernels/elementwise/block_program.h"

#include <algorithm>
#include <utility>

#include "core/list_text.h"
#include "core/platform/thread_scratch.h"
#include "kernels/elementwise/stages.h"

namespace lanewise {
namespace {

using ukernels::Block;
using ukernels::Rows;

bool wants_code(const Program& program, bool has_row_values = false) {
  return jit::is_enabled(program.isa) && gains_by_generating(program, has_row_values);
}

bool can_generate_all(const Program& program) {
  return std::all_of(program.terms.begin(), program.terms.end(), [&](const Program::Term& term) {
    return term.arity == 0 || can_generate(program, term);
  });
}

bool is_one_loop(const Program& program, bool has_row_values) {
  return wants_code(program, has_row_values) && can_generate_all(program);
}

}  // namespace

BlockProgram::Runner::Runner(const Program& whole, const BlockLayout& layout, bool generates)
    : program(whole), op_loops(whole, layout) {
  if (generates && !generated.emplace(whole, layout).has_code()) generated.reset();
}

void BlockProgram::Runner::run(const Block& block) const {
  generated ? generated->run(block, op_loops) : op_loops.run(block);
}

void BlockProgram::Runner::describe(std::vector<std::string>& names) const {
  if (!generated) return op_loops.describe(names);
  names.push_back("generated(" + list_text(program.op_names()) + ")");
}

struct BlockProgram::Staged {
  Staged(const Program& program, Stages given) : plan(std::move(given)) {
    runners.reserve(plan.stages.size());
    for (const Stages::Stage& stage : plan.stages)
      runners.emplace_back(stage.program, plan.layout, stage.is_generated);
    int64_t widest = 1;
    for (const int64_t size : plan.temporaries) {
      bytes_per_element += size;
      widest = std::max(widest, size);
    }
    part_elements = cached_elements(program, bytes_per_element, widest);
  }

  Stages plan;
  std::vector<Runner> runners;
  int64_t bytes_per_element = 0;
  int64_t part_elements;
};

BlockProgram::BlockProgram(const Program& program, const BlockLayout& layout)
    : whole_(program, layout, is_one_loop(program, layout.splats != layout.scalars)) {
  if (whole_.generated || !wants_code(program) || can_generate_all(program)) return;
  Stages stages = stages_of(program, layout, whole_.op_loops.operands().count());
  if (!stages.stages.empty()) staged_ = std::make_unique<Staged>(program, std::move(stages));
}

BlockProgram::~BlockProgram() = default;

BlockNeeds BlockProgram::needs_of(const Program& program, bool has_row_values) {
  // An op's own loop is called for each row, and takes two vectors a step. Sums cannot be joined.
  int64_t short_row = program.is_summed() ? 0 : 96;
  // Repeating a value along its row costs more than a masked step, unless it can be interleaved.
  if (short_row > 0 && is_one_loop(program, has_row_values))
    short_row = has_row_values && program.isa == Isa::AVX512 ? 5 : 16;
  return {program.input_operands(), program.output_operands(), ~0U, 0, short_row};
}

void BlockProgram::run_stages(const Block& block) const {
  const Staged& staged = *staged_;
  const BlockOperands& own = whole_.op_loops.operands();
  const ThreadScratch scratch(staged.bytes_per_element * staged.part_elements);
  Rows operands[Program::kMaxOperands];
  own.for_each_part(block, staged.part_elements, operands, [&](const Block& part) {
    std::byte* free = scratch.data();
    size_t k = own.count();
    for (const int64_t size : staged.plan.temporaries) {
      const bool is_splat = has(staged.plan.layout.splats, k);
      const int64_t stride =
          has(staged.plan.layout.scalars, k) ? 0 : (is_splat ? 1 : part.cols) * size;
      operands[k++] = {std::exchange(free, free + (size * staged.part_elements)), stride, is_splat};
    }
    for (const Runner& runner : staged.runners) runner.run(part);
  });
}

/// The whole pieces of a row become the rows of one block.
void BlockProgram::run_long_sums(const Block& block) const {
  const BlockOperands& own = whole_.op_loops.operands();
  const int64_t pieces = block.cols / kSummedCols;
  const int64_t rest = block.cols % kSummedCols;
  Rows moved[Program::kMaxOperands];
  for (int64_t row = 0; row < block.rows; ++row) {
    const Block folded = own.part_of(block, row, 0, {pieces, kSummedCols}, moved);
    for (size_t k = 0; k < own.count(); ++k) moved[k].stride = kSummedCols * own.col_stride(k);
    whole_.run(folded);
    if (rest != 0) whole_.run(own.part_of(block, row, block.cols - rest, {1, rest}, moved));
  }
}

void BlockProgram::run(const Block& block) const {
  if (staged_ != nullptr) return run_stages(block);
  whole_.program.is_summed() && block.cols > kSummedCols ? run_long_sums(block) : whole_.run(block);
}

void BlockProgram::describe(std::vector<std::string>& names) const {
  if (staged_ == nullptr) return whole_.describe(names);
  for (const Runner& runner : staged_->runners) runner.describe(names);
}

}  // namespace lanewise
