#include "kernels/elementwise/op_loops.h"

#include <algorithm>
#include <utility>

#include "core/platform/thread_scratch.h"

namespace lanewise {
namespace {

using ukernels::Block;
using ukernels::Rows;
using Term = Program::Term;
using Kind = Program::Kind;

constexpr int64_t kCellBytes = 8;
/// The scratch memory holds the place of each term, then a cell for each, and then the slots.
constexpr int64_t kFirstCell = Program::kMaxValues * sizeof(Rows);
constexpr int64_t kFirstSlot = kFirstCell + (Program::kMaxValues * kCellBytes);

/// Calls a term's loop for each row, or once if the rows of every operand follow one another.
void compute_term(const Program& program, const Term& term, const Rows* values, const Rows& out,
                  int64_t rows, int64_t cols) {
  ukernels::Span span{out.data, {}, out.is_splat && !term.is_sum ? 1 : cols, 0, out.is_streaming};
  if (out.stride == 0 && !term.is_sum) rows = 1;
  bool is_flat = !term.is_sum && out.stride == span.count * term.size;
  unsigned scalars = 0;
  for (size_t i = 0; i < term.arity; ++i) {
    const Rows& input = values[term.inputs[i]];
    const bool is_scalar = input.is_splat && input.stride == 0 && term.loop != nullptr;
    span.inputs[i] = input.data;
    span.splats |= unsigned{input.is_splat} << i;
    scalars |= unsigned{is_scalar} << i;
    is_flat &= is_scalar || (input.is_splat == out.is_splat &&
                             input.stride == span.count * program.input_of(term, i).size);
  }
  if (is_flat) {
    span.count *= std::exchange(rows, 1);
    span.splats = scalars;
  }
  for (;;) {
    term.lookup != nullptr
        ? term.lookup(&program.tables[term.table], span.inputs[0], span.out, span.count)
        : term.compute(span);
    if (--rows == 0) return;
    span.out += out.stride;
    for (size_t i = 0; i < term.arity; ++i) span.inputs[i] += values[term.inputs[i]].stride;
  }
}

}  // namespace

// NOLINTNEXTLINE(*-member-init): homes are set as far as there are terms.
OpLoops::OpLoops(const Program& program, const BlockLayout& layout)
    : program_(program), operands_(program, layout) {
  const size_t count = program.terms.size();
  const Program::TermSet scalars = program.terms_made_of(layout.scalars);
  uint8_t last_use[Program::kMaxValues] = {};
  for (size_t index = 0; index < count; ++index) {
    const Term& term = program.terms[index];
    homes_[index] = {scalars[index] ? Home::kCell : Home::kSlot, 0};
    widest_ = std::max<int64_t>(widest_, term.size);
    for (size_t i = 0; i < term.arity; ++i) last_use[term.inputs[i]] = index;
  }
  find_direct_outputs(layout, last_use);
  for (const Program::Output& output : program.outputs) {
    if (has(copied_, output.operand)) last_use[output.term] = count;
  }

  uint8_t busy_until[Program::kMaxValues];
  for (size_t index = 0; index < count; ++index) {
    if (program.terms[index].arity == 0 || homes_[index].kind != Home::kSlot) continue;
    int64_t slot = 0;
    while (slot < slot_count_ && busy_until[slot] >= index) ++slot;
    slot_count_ = std::max(slot_count_, slot + 1);
    busy_until[slot] = last_use[index];
    homes_[index].index = slot;
  }
  part_elements_ = cached_elements(program, slot_count_ * widest_, widest_);
}

void OpLoops::find_direct_outputs(const BlockLayout& layout, const uint8_t* last_use) {
  const Program::TermSet splats = program_.terms_made_of(layout.splats);
  for (const Program::Output& output : program_.outputs) {
    const Term& term = program_.terms[output.term];
    const auto is_same = [&](const Program::Output& other) { return other.term == output.term; };
    const bool is_read_back =
        last_use[output.term] != 0 ||
        std::count_if(program_.outputs.begin(), program_.outputs.end(), is_same) > 1;
    const bool is_too_early = output.overwritten != 0 && &term != &program_.terms.back();
    // Only a loop can bypass the caches, and what it writes that way is slow to read.
    const bool needs_copy =
        has(layout.streamed, output.operand) && (is_read_back || term.loop == nullptr);
    const bool fits = splats[output.term] == has(layout.splats, output.operand);
    Home& home = homes_[output.term];
    if (term.is_sum ||
        (term.arity > 0 && home.kind != Home::kOutput && fits && !is_too_early && !needs_copy)) {
      home = {Home::kOutput, output.operand};
    } else {
      copied_ |= 1U << output.operand;
    }
  }
}

void OpLoops::run(const Block& block) const {
  const ThreadScratch scratch(kFirstSlot + (slot_count_ * part_elements_ * widest_));
  const bool is_one_call = slot_count_ == 0 && program_.outputs.size() == 1;
  if (is_one_call || block.rows * block.cols <= part_elements_)
    return run_part(block, scratch.data(), true);
  Rows moved[Program::kMaxOperands];
  bool is_first = true;
  operands_.for_each_part(block, part_elements_, moved, [&](const Block& part) {
    run_part(part, scratch.data(), std::exchange(is_first, false));
  });
}

void OpLoops::run_part(const Block& part, std::byte* scratch, bool is_first) const {
  Rows* const values = reinterpret_cast<Rows*>(scratch);
  for (size_t index = 0; index < program_.terms.size(); ++index) {
    const Term& term = program_.terms[index];
    const Home home = homes_[index];
    Rows& value = values[index];
    if (term.kind == Kind::kInput) {
      value = part.operands[term.operand];
      // A tile of one row may have any row stride.
      if (home.kind == Home::kCell) value.stride = 0;
      continue;
    }
    if (home.kind == Home::kCell && !is_first) continue;
    if (term.kind == Kind::kConstant) {
      value = {const_cast<std::byte*>(term.constant), 0, true};
      continue;
    }
    if (home.kind == Home::kCell) {
      value = {scratch + kFirstCell + (index * kCellBytes), 0, true};
    } else if (home.kind == Home::kOutput) {
      value = part.operands[home.index];
    } else {
      // It has only the rows and the columns along which it changes.
      bool has_rows = false;
      bool is_splat = true;
      for (size_t i = 0; i < term.arity; ++i) {
        has_rows |= values[term.inputs[i]].stride != 0;
        is_splat &= values[term.inputs[i]].is_splat;
      }
      const int64_t row_bytes = (is_splat ? 1 : part.cols) * term.size;
      value = {scratch + kFirstSlot + (home.index * part_elements_ * widest_),
               has_rows ? row_bytes : 0, is_splat};
    }
    compute_term(program_, term, values, value, part.rows, part.cols);
  }
  if (copied_ != 0) copy_outputs(part, values);
}

void OpLoops::copy_outputs(const Block& part, const Rows* values) const {
  for (const Program::Output& output : program_.outputs) {
    const Rows& from = values[output.term];
    const Rows& to = part.operands[output.operand];
    if (!has(copied_, output.operand) || from.data == to.data) continue;
    const int64_t size = program_.terms[output.term].size;
    ukernels::copies_for(program_.isa)
        ->copy({part.rows,
                to.is_splat ? 1 : part.cols,
                size,
                {from.data, from.stride, from.is_splat ? 0 : size},
                {to.data, to.stride, size},
                to.is_streaming});
  }
}

void OpLoops::describe(std::vector<std::string>& names) const {
  for (std::string& name : program_.op_names()) names.push_back(std::move(name));
  names.insert(names.end(), __builtin_popcount(copied_), "copy");
}

}  // namespace lanewise
