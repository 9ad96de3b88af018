#include "kernels/elementwise/formula.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace lanewise {
namespace {

using Term = Formula::Term;
using Kind = Formula::Kind;

bool are_equal(const Term& a, const Term& b) {
  return a.loop == b.loop && a.cast == b.cast && a.kind == b.kind && a.op == b.op &&
         a.type == b.type && a.operand == b.operand &&
         std::memcmp(a.inputs, b.inputs, sizeof(a.inputs)) == 0 &&
         std::memcmp(a.constant, b.constant, sizeof(a.constant)) == 0;
}

template <class T>
double read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(value));
  return value;
}

}  // namespace

Formula::Formula(const Program& program) : isa(program.isa()) {
  terms.reserve(program.node_count_);
  uint8_t term_of[Program::kMaxValues];
  for (size_t index = 0; index < program.node_count_; ++index) {
    const Program::Node& node = program.nodes_[index];
    Term term{node.kind, node.op,   node.type, node.size, 0, node.arity,
              {},        node.loop, node.cast, nullptr,   0, {}};
    if (node.kind == Kind::kInput) term.operand = node.place;
    std::memcpy(term.constant, node.constant, sizeof(term.constant));
    for (size_t i = 0; i < node.arity; ++i)
      term.inputs[i] = term_of[static_cast<size_t>(node.inputs[i])];
    term_of[index] = add(term);
    if (node.home == Program::Home::kOperand && node.kind != Kind::kInput)
      outputs.push_back({node.place, term_of[index]});
  }
  drop_unused_terms();
}

Formula Formula::with_constants(uint32_t operands, const std::byte* const* origins) const {
  Formula bound = *this;
  bound.terms.clear();
  uint8_t term_of[Program::kMaxValues];
  for (size_t index = 0; index < terms.size(); ++index) {
    Term term = terms[index];
    if (term.kind == Kind::kInput && has(operands, term.operand)) {
      std::memcpy(term.constant, origins[std::exchange(term.operand, 0)], term.size);
      term.kind = Kind::kConstant;
    }
    for (size_t i = 0; i < term.arity; ++i) term.inputs[i] = term_of[term.inputs[i]];
    term_of[index] = bound.add(term);
  }
  for (Output& output : bound.outputs) output.term = term_of[output.term];
  bound.drop_unused_terms();
  return bound;
}

uint8_t Formula::add(Term term) {
  // From bool to bool, a cast turns every true byte into 1.
  if (term.kind == Kind::kCast && input_of(term, 0).type == term.type &&
      term.type != DataType::BOOL)
    return term.inputs[0];

  const auto is_constant = [this](uint8_t input) { return terms[input].kind == Kind::kConstant; };
  if (term.arity > 0 && std::all_of(term.inputs, term.inputs + term.arity, is_constant)) {
    Term folded{Kind::kConstant, {},      term.type, term.size, 0, 0, {},
                nullptr,         nullptr, nullptr,   0,         {}};
    ukernels::Span span{folded.constant, {}, 1, 0};
    for (size_t i = 0; i < term.arity; ++i) span.inputs[i] = input_of(term, i).constant;
    term.compute(span);
    term = folded;
  }

  for (size_t index = 0; index < terms.size(); ++index) {
    if (are_equal(terms[index], term)) return index;
  }
  terms.push_back(term);
  return terms.size() - 1;
}

Formula::TermSet Formula::parts_of(TermSet roots) const {
  for (size_t index = terms.size(); index-- > 0;) {
    for (size_t i = 0; roots[index] && i < terms[index].arity; ++i)
      roots[terms[index].inputs[i]] = true;
  }
  return roots;
}

void Formula::drop_unused_terms() {
  TermSet roots;
  for (const Output& output : outputs) roots[output.term] = true;
  const TermSet is_used = parts_of(roots);
  uint8_t moved_to[Program::kMaxValues];
  size_t kept = 0;
  for (size_t index = 0; index < terms.size(); ++index) {
    if (!is_used[index]) continue;
    Term& term = terms[kept] = terms[index];
    for (size_t i = 0; i < term.arity; ++i) term.inputs[i] = moved_to[term.inputs[i]];
    moved_to[index] = kept++;
  }
  terms.resize(kept);
  for (Output& output : outputs) output.term = moved_to[output.term];
}

void Formula::sum_output() {
  Term sum{};
  sum.kind = Kind::kCast;
  sum.type = DataType::F32;
  sum.size = sizeof(float);
  sum.arity = 1;
  sum.inputs[0] = std::exchange(outputs[0].term, terms.size());
  sum.is_sum = true;
  terms.push_back(sum);
}

void Formula::copy_inputs(uint32_t operands) {
  for (Output& output : outputs) {
    Term copy = terms[output.term];
    if (copy.kind != Kind::kInput || !has(operands, copy.operand)) continue;
    copy.kind = Kind::kCast;
    copy.cast = Program::cast_for(isa, copy.type, copy.type, ConvertPolicy::WRAP);
    copy.arity = 1;
    copy.inputs[0] = std::exchange(output.term, terms.size());
    terms.push_back(copy);
  }
}

std::optional<double> Formula::number(const Term& term) {
  if (term.kind != Kind::kConstant) return std::nullopt;
  if (term.type == DataType::F32) return read<float>(term.constant);
  if (term.type == DataType::F64) return read<double>(term.constant);
  if (term.type == DataType::S32) return read<int32_t>(term.constant);
  return std::nullopt;
}

}  // namespace lanewise
