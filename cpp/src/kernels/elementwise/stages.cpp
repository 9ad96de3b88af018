#include "kernels/elementwise/stages.h"

#include <algorithm>
#include <utility>

#include "kernels/elementwise/formula_of.h"

namespace lanewise {
namespace {

using Term = Program::Term;

/// The earliest stage of each term. Those with odd numbers are generated.
std::vector<int> find_stages(const Program& program, const Program::TermSet& splats) {
  std::vector<int> stages(program.terms.size());
  for (size_t index = 0; index < program.terms.size(); ++index) {
    const Term& term = program.terms[index];
    // A splat stays one, since a loop may have a quick way with that.
    if (term.arity == 0 || splats[index]) continue;
    int& stage = stages[index];
    for (size_t i = 0; i < term.arity; ++i) stage = std::max(stage, stages[term.inputs[i]]);
    if ((stage % 2 == 1) != can_generate(program, term)) ++stage;
  }
  return stages;
}

}  // namespace

bool gains_by_generating(const Program& program, bool has_row_values) {
  int computed = 0;
  bool has_wide_lanes = false;
  for (const Term& term : program.terms) {
    computed += int{term.arity > 0};
    has_wide_lanes |= term.size >= 4;
  }
  return computed > (has_row_values ? 0 : 1) && has_wide_lanes;
}

Stages stages_of(const Program& program, const BlockLayout& layout, size_t operand_count) {
  const Program::TermSet splats = program.terms_made_of(layout.splats);
  const Program::TermSet scalars = program.terms_made_of(layout.scalars);
  const std::vector<int> stage_of = find_stages(program, splats);
  const int last = *std::max_element(stage_of.begin(), stage_of.end());
  std::vector<int> last_user = stage_of;
  for (size_t index = 0; index < program.terms.size(); ++index) {
    const Term& term = program.terms[index];
    for (size_t i = 0; i < term.arity; ++i)
      last_user[term.inputs[i]] = std::max(last_user[term.inputs[i]], stage_of[index]);
  }
  for (const Program::Output& output : program.outputs) last_user[output.term] = last;

  Stages result{{}, {}, layout};
  bool gains = false;
  Program rest = program;  // What earlier stages have computed is an input of this.
  for (int stage = 0; stage <= last; ++stage) {
    Program part = rest;
    if (stage < last) part.outputs.clear();
    for (size_t index = 0; index < program.terms.size(); ++index) {
      const Term& term = program.terms[index];
      if (term.arity == 0 || stage_of[index] != stage || last_user[index] == stage) continue;
      const size_t operand = operand_count + result.temporaries.size();
      if (operand == Program::kMaxOperands) return {};
      result.temporaries.push_back(term.size);
      result.layout.splats |= uint32_t{splats[index]} << operand;
      result.layout.scalars |= uint32_t{scalars[index]} << operand;
      part.outputs.push_back(
          {static_cast<uint8_t>(operand), static_cast<Program::Value>(index), 0});
      rest.terms[index] = Term(Program::Kind::kInput, term.type);
      rest.terms[index].operand = operand;
    }
    if (part.outputs.empty()) continue;
    part.finish();
    const bool is_generated = stage % 2 == 1 && gains_by_generating(part);
    gains |= is_generated;
    result.stages.push_back({std::move(part), is_generated});
  }
  return gains ? std::move(result) : Stages{};
}

}  // namespace lanewise
