#include "kernels/formula.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace lanewise {
namespace {

using Term = Formula::Term;
using Kind = Formula::Kind;

constexpr int64_t kCodes = 256;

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

/// Roughly the cycles that a term takes for 32 elements, with 32-byte vectors.
int64_t cycles_of(const Formula& formula, const Term& term) {
  if (term.arity == 0) return 0;
  const int64_t vectors = std::max(term.size, formula.input_of(term, 0).size);
  if (term.kind == Kind::kQuantize || term.kind == Kind::kDequantize) return 2 * vectors;
  if (term.kind == Kind::kCast) return vectors;
  if (Program::extra_cost(term.op, term.type) != 0) return 10 * vectors;
  const bool divides = term.is(Op::kDivide) || term.is(Op::kReciprocal) || term.is(Op::kSqrt);
  return divides ? 3 * vectors : vectors;
}

/// The same for one lookup, which only wide vectors speed up, and only for bytes.
int64_t lookup_cycles(Isa isa, const Term& result) {
  if (isa == Isa::AVX2) return result.size == 1 ? 12 : 32;
  if (isa == Isa::AVX512) return result.size == 1 ? 12 : 48;
  return 16;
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
    term.loop != nullptr ? term.loop(span) : term.cast(span.inputs[0], span.out, 1);
    term = folded;
  }

  for (size_t index = 0; index < terms.size(); ++index) {
    if (are_equal(terms[index], term)) return index;
  }
  terms.push_back(term);
  return terms.size() - 1;
}

void Formula::drop_unused_terms() {
  bool is_used[Program::kMaxValues] = {};
  for (const Output& output : outputs) is_used[output.term] = true;
  for (size_t index = terms.size(); index-- > 0;) {
    for (size_t i = 0; is_used[index] && i < terms[index].arity; ++i)
      is_used[terms[index].inputs[i]] = true;
  }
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

void Formula::tabulate(const Program& program, int64_t total) {
  // Filling a table takes as long as computing a few times its length.
  if (total < 16 * kCodes) return;
  const auto is_input = [](const Term& term) { return term.kind == Kind::kInput; };
  if (std::count_if(terms.begin(), terms.end(), is_input) != 1) return;
  const Term input = *std::find_if(terms.begin(), terms.end(), is_input);
  if (input.size != 1) return;
  int64_t saving = 0;
  for (const Term& term : terms) saving += cycles_of(*this, term);
  for (const Output& output : outputs) saving -= lookup_cycles(isa, terms[output.term]);
  if (saving <= 0) return;

  // The program may also read inputs that no output depends on.
  std::byte codes[kCodes];
  for (int64_t code = 0; code < kCodes; ++code) codes[code] = static_cast<std::byte>(code);
  ukernels::Rows operands[Program::kMaxOperands];
  std::fill(std::begin(operands), std::end(operands), ukernels::Rows{codes, 0, true});
  operands[input.operand].is_splat = false;

  std::vector<Term> lookups{input};
  size_t bytes = 0;
  for (Output& output : outputs) {
    const Term& result = terms[output.term];
    const ukernels::Lookup lookup =
        ukernels::lookups_for(isa)->by_log_size[__builtin_ctz(result.size)];
    lookups.push_back({Kind::kCast,
                       {},
                       result.type,
                       result.size,
                       0,
                       1,
                       {},
                       nullptr,
                       nullptr,
                       lookup,
                       static_cast<int32_t>(bytes),
                       {}});
    bytes += kCodes * result.size;
    output.term = lookups.size() - 1;
  }
  terms = std::move(lookups);
  tables.resize(bytes);
  for (const Output& output : outputs)
    operands[output.operand] = {&tables[terms[output.term].table], 0, false};
  program.run({1, kCodes, operands});
}

std::optional<double> Formula::number(const Term& term) {
  if (term.kind != Kind::kConstant) return std::nullopt;
  if (term.type == DataType::F32) return read<float>(term.constant);
  if (term.type == DataType::F64) return read<double>(term.constant);
  if (term.type == DataType::S32) return read<int32_t>(term.constant);
  return std::nullopt;
}

}  // namespace lanewise
