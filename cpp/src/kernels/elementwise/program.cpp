#include "kernels/elementwise/program.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/rules/op_costs.h"
#include "ukernels/elementwise/row_sums.h"

namespace lanewise {
namespace {

using Term = Program::Term;
using Value = Program::Value;

constexpr const char* kName = "Program";

uint8_t checked_operand(size_t operand) {
  if (operand < Program::kMaxOperands) return operand;
  throw Error(runtime_error(kName, "expected at most ", Program::kMaxOperands, " operands"));
}

bool are_equal(const Term& a, const Term& b) {
  return a.operand == b.operand && a.loop == b.loop && a.cast == b.cast && a.kind == b.kind &&
         a.op == b.op && a.type == b.type &&
         std::memcmp(a.inputs, b.inputs, sizeof(a.inputs)) == 0 &&
         std::memcmp(a.constant, b.constant, sizeof(a.constant)) == 0;
}

/// Null if the op does not compute in the type.
ukernels::Loop loop_for(Isa isa, Op op, DataType type) {
  if (op == Op::kInvert && type == DataType::BOOL) op = Op::kLogicalNot;
  // Few ISAs multiply bytes.
  if (op == Op::kMultiply && type == DataType::BOOL) op = Op::kBitwiseAnd;
  const ukernels::LoopTable* table =
      info_of(op).is_exact ? ukernels::exact_loops_for(isa) : ukernels::maths_loops_for(isa);
  return table->loops[static_cast<size_t>(op)][slot_of(type)];
}

}  // namespace

void write_scalar(double value, DataType type, std::byte* element) {
  if (type == DataType::F64) {
    std::memcpy(element, &value, sizeof(value));
  } else if (type == DataType::F32) {
    const auto single = static_cast<float>(value);
    std::memcpy(element, &single, sizeof(single));
  } else {
    const auto cast = cast_for(get_isa(), DataType::F64, type, ConvertPolicy::WRAP);
    cast(reinterpret_cast<const std::byte*>(&value), element, 1);
  }
}

double read_scalar(const std::byte* element, DataType type) {
  double value = 0;
  const auto cast = cast_for(get_isa(), type, DataType::F64, ConvertPolicy::WRAP);
  cast(element, reinterpret_cast<std::byte*>(&value), 1);
  return value;
}

ukernels::Cast cast_for(Isa isa, DataType from, DataType to, ConvertPolicy policy) {
  const ukernels::CastTable& table = *ukernels::casts_for(isa);
  return (policy == ConvertPolicy::SATURATE ? table.saturating
                                            : table.wrapping)[slot_of(from)][slot_of(to)];
}

std::optional<double> Term::number() const {
  const bool is_number = type == DataType::F32 || type == DataType::F64 || type == DataType::S32;
  if (kind != Kind::kConstant || !is_number) return std::nullopt;
  return read_scalar(constant, type);
}

// NOLINTNEXTLINE(misc-no-recursion): a folded term has no inputs to fold.
Value Program::add(const Term& term) {
  bool is_constant = term.arity > 0;
  for (size_t i = 0; i < term.arity; ++i) is_constant &= input_of(term, i).kind == Kind::kConstant;
  if (is_constant) return fold(term);
  for (size_t index = 0; index < terms.size(); ++index) {
    if (are_equal(terms[index], term)) return index;
  }
  if (terms.size() == kMaxValues)
    throw Error(runtime_error(kName, "expected at most ", kMaxValues, " values"));
  terms.push_back(term);
  return terms.size() - 1;
}

// NOLINTNEXTLINE(misc-no-recursion): what it adds has no inputs.
Value Program::fold(const Term& term) {
  Term folded(Kind::kConstant, term.type);
  ukernels::Span span{folded.constant, {}, 1, 0};
  for (size_t i = 0; i < term.arity; ++i) span.inputs[i] = input_of(term, i).constant;
  term.compute(span);
  return add(folded);
}

Value Program::input(size_t operand, DataType type) {
  Term term(Kind::kInput, type);
  term.operand = checked_operand(operand);
  return add(term);
}

Value Program::constant(double value, DataType type) {
  Term term(Kind::kConstant, type);
  write_scalar(value, type, term.constant);
  return add(term);
}

Value Program::constant_from(const std::byte* element, DataType type) {
  Term term(Kind::kConstant, type);
  std::memcpy(term.constant, element, term.size);
  return add(term);
}

Term Program::cast_of(Value value, DataType type, ConvertPolicy policy) const {
  Term term(Kind::kCast, type);
  term.cast = cast_for(isa, type_of(value), type, policy);
  term.saturates = policy == ConvertPolicy::SATURATE;
  term.inputs[term.arity++] = value;
  return term;
}

Value Program::add_loop(Term term, ukernels::Loop loop, size_t arity, Value a, Value b, Value c) {
  if (loop == nullptr)
    throw Error(runtime_error(kName, "expected a type that the op has, got ", type_of(a)));
  term.loop = loop;
  term.arity = arity;
  term.inputs[0] = a;
  term.inputs[1] = arity > 1 ? b : 0;
  term.inputs[2] = arity > 2 ? c : 0;
  return add(term);
}

Value Program::apply(Op op, Value a, Value b, Value c) {
  const OpInfo& info = info_of(op);
  Term term(Kind::kOp, info.gives_bool() ? DataType::BOOL : type_of(info.arity > 1 ? b : a));
  term.op = op;
  return add_loop(term, loop_for(isa, op, type_of(a)), info.arity, a, b, c);
}

Value Program::quantize(Value real, Value scale, Value zero_point, DataType code_type) {
  return add_loop({Kind::kQuantize, code_type},
                  ukernels::quantize_loops_for(isa)->quantize[slot_of(code_type)], 3, real, scale,
                  zero_point);
}

Value Program::dequantize(Value codes, Value scale, Value zero_point) {
  return add_loop({Kind::kDequantize, DataType::F32},
                  ukernels::quantize_loops_for(isa)->dequantize[slot_of(type_of(codes))], 3, codes,
                  scale, zero_point);
}

void Program::output(size_t operand, Value value, uint32_t overwritten) {
  if (type_of(value) == DataType::BOOL && terms[value].arity == 0)
    value = add(cast_of(value, DataType::BOOL, ConvertPolicy::WRAP));
  outputs.push_back({checked_operand(operand), value, overwritten});
}

Program::TermSet Program::parts_of(TermSet roots) const {
  for (size_t index = terms.size(); index-- > 0;) {
    for (size_t i = 0; roots[index] && i < terms[index].arity; ++i)
      roots[terms[index].inputs[i]] = true;
  }
  return roots;
}

void Program::finish() {
  TermSet roots;
  for (const Output& output : outputs) roots[output.term] = true;
  const TermSet is_used = parts_of(roots);
  Value moved_to[kMaxValues];
  size_t kept = 0;
  for (size_t index = 0; index < terms.size(); ++index) {
    if (!is_used[index]) continue;
    moved_to[index] = kept;
    if (kept++ == index) continue;
    Term& term = terms[kept - 1] = terms[index];
    for (size_t i = 0; i < term.arity; ++i) term.inputs[i] = moved_to[term.inputs[i]];
  }
  terms.truncate(kept);
  for (Output& output : outputs) output.term = moved_to[output.term];
}

void Program::append(const Program& other, size_t operand, Value value) {
  Value moved_to[kMaxValues];
  for (size_t index = 0; index < other.terms.size(); ++index) {
    Term term = other.terms[index];
    for (size_t i = 0; i < term.arity; ++i) term.inputs[i] = moved_to[term.inputs[i]];
    moved_to[index] = term.kind == Kind::kInput && term.operand == operand ? value : add(term);
  }
  for (const Output& each : other.outputs) output(each.operand, moved_to[each.term]);
}

Program Program::with_constants(uint32_t operands, const std::byte* const* origins) const {
  Program bound = *this;
  bound.terms.clear();
  Value moved_to[kMaxValues];
  for (size_t index = 0; index < terms.size(); ++index) {
    Term term = terms[index];
    for (size_t i = 0; i < term.arity; ++i) term.inputs[i] = moved_to[term.inputs[i]];
    moved_to[index] = term.kind == Kind::kInput && has(operands, term.operand)
                          ? bound.constant_from(origins[term.operand], term.type)
                          : bound.add(term);
  }
  for (Output& output : bound.outputs) output.term = moved_to[output.term];
  bound.finish();
  return bound;
}

void Program::sum_output() {
  const ukernels::RowSumTable& sums = *ukernels::row_sums_for(isa);
  Term sum(Kind::kCast, type_of(outputs[0].term));
  sum.inputs[sum.arity++] = std::exchange(outputs[0].term, terms.size());
  sum.is_sum = true;
  sum.loop = sum.type == DataType::F32 ? sums.add_floats : sums.add_doubles;
  terms.push_back(sum);
}

void Program::copy_inputs(uint32_t operands) {
  for (Output& output : outputs) {
    const Term& term = terms[output.term];
    if (term.kind == Kind::kInput && has(operands, term.operand))
      output.term = add(cast_of(output.term, term.type, ConvertPolicy::WRAP));
  }
}

uint32_t Program::input_operands() const {
  uint32_t operands = 0;
  for (const Term& term : terms) operands |= uint32_t{term.kind == Kind::kInput} << term.operand;
  return operands;
}

uint32_t Program::output_operands() const {
  uint32_t operands = 0;
  for (const Output& output : outputs) operands |= 1U << output.operand;
  return operands;
}

Program::TermSet Program::terms_made_of(uint32_t operands) const {
  TermSet found;
  for (size_t index = 0; index < terms.size(); ++index) {
    const Term& term = terms[index];
    bool is_in = term.kind == Kind::kInput ? has(operands, term.operand) : !term.is_sum;
    for (size_t i = 0; i < term.arity; ++i) is_in &= found[term.inputs[i]];
    found[index] = is_in;
  }
  return found;
}

Cost Program::cost() const {
  int bytes = 0;
  int operations = 0;
  for (const Output& output : outputs) bytes += terms[output.term].size;
  for (const Term& term : terms) {
    if (term.kind == Kind::kInput) bytes += term.size;
    if (term.arity == 0) continue;
    const int additions = term.kind == Kind::kOp     ? cost_of(term.op)
                          : term.kind == Kind::kCast ? 1
                                                     : kDivisionCost;
    operations += additions * std::max(term.size, input_of(term, 0).size);
  }
  return {static_cast<double>(bytes), static_cast<double>(operations)};
}

std::string Program::name_of(const Term& term) const {
  if (term.is_sum) return "sum";
  if (term.lookup != nullptr) {
    const auto& along_line = ukernels::lookups_for(isa)->along_line;
    return term.lookup == along_line[0] || term.lookup == along_line[1] ? "clamped line"
                                                                        : "lookup table";
  }
  if (term.kind == Kind::kQuantize) return "quantize";
  if (term.kind == Kind::kDequantize) return "dequantize";
  if (term.kind == Kind::kOp) return public_name(term.op);
  return "cast " + text_of(input_of(term, 0).type) + " to " + text_of(term.type);
}

std::vector<std::string> Program::op_names() const {
  std::vector<std::string> names;
  for (const Term& term : terms) {
    if (term.arity > 0) names.push_back(name_of(term));
  }
  return names;
}

}  // namespace lanewise
