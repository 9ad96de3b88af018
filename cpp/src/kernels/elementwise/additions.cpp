#include "kernels/elementwise/additions.h"

#include <algorithm>
#include <utility>

namespace lanewise {

std::optional<Additions> Additions::of(const Program& program, size_t operand) {
  const Program::Term* term = &program.terms[program.outputs[0].term];
  if (program.outputs.size() != 1 || !is_data_type_float(term->type)) return std::nullopt;
  Additions found;
  found.clamps = term->is(Op::kRelu) || term->is(Op::kClip);
  if (term->is(Op::kRelu)) found.low = 0;
  if (term->is(Op::kClip)) {
    found.low = program.input_of(*term, 1).number().value_or(NAN);
    found.high = program.input_of(*term, 2).number().value_or(NAN);
  }
  if (found.clamps) term = &program.input_of(*term, 0);

  const auto is_other = [operand](const Program::Term* each) {
    return each->kind == Program::Kind::kInput && each->operand != operand;
  };
  while (term->is(Op::kAdd) && found.operands.size() < 2) {
    const Program::Term* other = &program.input_of(*term, 1);
    term = &program.input_of(*term, 0);
    if (is_other(term)) std::swap(term, other);
    if (!is_other(other)) return std::nullopt;
    found.operands.push_back(other->operand);
  }
  std::reverse(found.operands.begin(), found.operands.end());
  const bool ends = term->kind == Program::Kind::kInput && term->operand == operand;
  return ends && found.low <= found.high ? std::optional(found) : std::nullopt;
}

}  // namespace lanewise
