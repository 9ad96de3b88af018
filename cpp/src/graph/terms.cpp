#include "graph/terms.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/fingerprint.h"
#include "kernels/lowering.h"

namespace lanewise::graph {
namespace {

// Short of a Program's limit, so that however many are live at once, each has room.
constexpr size_t kMostValues = 96;
// More streams than this defeat the prefetchers.
constexpr size_t kMostOperands = 16;
// The most values that lowering makes of a choice or of an op on bits, and of any one term.
constexpr size_t kChoiceValues = 3;
constexpr size_t kCompoundValues = 9;
constexpr int64_t kDivisionCost = 3;
constexpr int64_t kMathsCost = 12;

int64_t cost_of(Op op, DataType type) {
  if (Program::extra_cost(op, type) > 0) return kMathsCost;
  return op == Op::kDivide || op == Op::kSqrt || op == Op::kReciprocal ? kDivisionCost : 1;
}

size_t index_in(const std::vector<TermId>& parts, TermId term) {
  return std::find(parts.begin(), parts.end(), term) - parts.begin();
}

}  // namespace

bool Terms::Size::fits_a_program(size_t outputs) const {
  return values + (2 * outputs) <= kMostValues && loads + outputs <= kMostOperands;
}

TermId Terms::add(Term term) {
  Fingerprint key(SIZE_MAX);
  key.add_number((term.op.index() << 8) | slot_of(term.type));
  for (const TermId input : term.inputs) key.add_number(input);
  if (const auto* access = std::get_if<Access>(&term.op)) {
    key.add_number(access->buffer);
    key.add_number(access->offset);
    for (const int64_t stride : access->strides) key.add_number(stride);
  } else if (const auto* literal = std::get_if<Literal>(&term.op)) {
    key.add_text({reinterpret_cast<const char*>(literal->bytes), sizeof(Literal)});
  } else if (const auto* cast = std::get_if<Cast>(&term.op)) {
    key.add_number(static_cast<uint64_t>(cast->policy));
  } else if (const auto* compute = std::get_if<Compute>(&term.op)) {
    key.add_number(static_cast<uint64_t>(compute->op));
  } else if (const auto* activation = std::get_if<ActivationLayerInfo>(&term.op)) {
    key.add_number(static_cast<uint64_t>(activation->activation()));
    key.add(Value(activation->a()));
    key.add(Value(activation->b()));
  }
  const auto [entry, is_new] = ids_.try_emplace(key.bytes(), terms_.size());
  if (is_new) {
    if (!term.origin) term.origin = origin_;
    terms_.push_back(std::move(term));
    met_in_walk_.push_back(0);
  }
  return entry->second;
}

TermId Terms::load(const Access& access) { return add({access, access.type, {}}); }

TermId Terms::literal(const std::byte* element, DataType type) {
  Literal literal{};
  std::memcpy(literal.bytes, element, data_size_from_type(type));
  return add({literal, type, {}});
}

TermId Terms::literal(double value, DataType type) {
  Literal made{};
  write_scalar(value, type, made.bytes);
  return add({made, type, {}});
}

TermId Terms::cast(TermId term, DataType type, ConvertPolicy policy) {
  if (type_of(term) == type) return term;
  const auto* given = std::get_if<Literal>(&terms_[term].op);
  if (given == nullptr) return add({Cast{policy}, type, {term}});
  Literal made{};
  Program::cast_for(get_isa(), type_of(term), type, policy)(given->bytes, made.bytes, 1);
  return add({made, type, {}});
}

/// Up to the fourth power, the roundings stay within the bound of `power` itself.
std::optional<TermId> Terms::power_by_multiplying(TermId base, TermId exponent) {
  const auto* given = std::get_if<Literal>(&terms_[exponent].op);
  if (given == nullptr) return std::nullopt;
  const DataType type = type_of(base);
  const auto of = [&](Op op, std::vector<TermId> inputs) {
    return add({Compute{op, type}, type, std::move(inputs)});
  };
  const double power = read_scalar(given->bytes, type);
  if (power == 1) return base;
  if (power == -1 && is_data_type_float(type)) return of(Op::kReciprocal, {base});
  if (power != 2 && power != 3 && power != 4) return std::nullopt;
  const TermId square = of(Op::kSquare, {base});
  if (power == 2) return square;
  return power == 3 ? of(Op::kMultiply, {square, base}) : of(Op::kSquare, {square});
}

TermId Terms::apply(Op op, DataType argument_type, std::vector<TermId> arguments) {
  // These keep the bits of a half type, which a view may read as something else.
  const bool moves_bits = op == Op::kChoose || op == Op::kAbs || op == Op::kNegative;
  const DataType type = moves_bits ? argument_type : compute_type_for(argument_type);
  const auto is_whole = [this](TermId term) { return is_integer(type_of(term)); };
  // No type holds both uint64 and int64, so lowering compares them as they are.
  const bool compares_across_signs = info_of(op).rule == TypeRule::kPredicate &&
                                     type == DataType::F64 &&
                                     std::all_of(arguments.begin(), arguments.end(), is_whole);
  for (size_t i = 0; i < arguments.size() && !compares_across_signs; ++i) {
    arguments[i] = cast(arguments[i], op == Op::kChoose && i == 0 ? DataType::BOOL : type);
  }
  if (info_of(op).gives_bool())
    return add({Compute{op, type}, DataType::BOOL, std::move(arguments)});
  const std::optional<TermId> product =
      op == Op::kPower ? power_by_multiplying(arguments[0], arguments[1]) : std::nullopt;
  return cast(product ? *product : add({Compute{op, type}, type, std::move(arguments)}),
              argument_type);
}

TermId Terms::activate(const ActivationLayerInfo& activation, TermId term) {
  return add({activation, type_of(term), {term}});
}

TermId Terms::quantize(TermId real, TermId scale, TermId zero_point, DataType code_type) {
  return add({Quantize{}, code_type, {cast(real, DataType::F32), scale, zero_point}});
}

TermId Terms::dequantize(TermId codes, TermId scale, TermId zero_point) {
  return add({Dequantize{}, DataType::F32, {codes, scale, zero_point}});
}

TermId Terms::with_loads(TermId term, const std::function<TermId(const Access&)>& replace) {
  const std::vector<TermId> parts = parts_of({term});
  std::vector<TermId> moved;
  moved.reserve(parts.size());
  for (const TermId part : parts) {
    Term copy = terms_[part];
    for (TermId& input : copy.inputs) input = moved[index_in(parts, input)];
    const auto* access = std::get_if<Access>(&copy.op);
    moved.push_back(access != nullptr ? replace(*access) : add(std::move(copy)));
  }
  return moved.back();
}

TermId Terms::through(TermId term, const AxisMap& map) {
  return with_loads(term, [&](const Access& access) { return load(access.through(map)); });
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than a program is long.
void Terms::collect(TermId term, std::vector<TermId>& parts) const {
  if (std::exchange(met_in_walk_[term], walk_) == walk_) return;
  for (const TermId input : terms_[term].inputs) collect(input, parts);
  parts.push_back(term);
}

std::vector<TermId> Terms::parts_of(const std::vector<TermId>& roots) const {
  ++walk_;
  std::vector<TermId> parts;
  for (const TermId root : roots) collect(root, parts);
  return parts;
}

std::vector<Access> Terms::loads_of(const std::vector<TermId>& roots) const {
  std::vector<Access> loads;
  for (const TermId part : parts_of(roots)) {
    if (const Access* access = access_of(part)) loads.push_back(*access);
  }
  return loads;
}

std::vector<uint32_t> Terms::origins_of(const std::vector<TermId>& roots) const {
  std::vector<uint32_t> origins;
  for (const TermId part : parts_of(roots)) {
    if (!is_leaf(part)) origins.push_back(*terms_[part].origin);
  }
  return origins;
}

Terms::Size Terms::size_of(const std::vector<TermId>& roots) const {
  Size size;
  for (const TermId part : parts_of(roots)) {
    const Term& term = terms_[part];
    size_t values = 1;
    if (const auto* compute = std::get_if<Compute>(&term.op)) {
      size.cost += cost_of(compute->op, compute->argument_type);
      if (type_of(term.inputs.back()) != compute->argument_type) values = kCompoundValues;
      if (compute->op == Op::kChoose || is_half(term.type)) values = kChoiceValues;
    } else if (std::holds_alternative<ActivationLayerInfo>(term.op)) {
      size.cost += kMathsCost;
      values = kCompoundValues;
    } else if (!term.inputs.empty()) {
      size.cost += std::holds_alternative<Quantize>(term.op) ? kDivisionCost : 1;
    }
    size.values += values;
    size.loads += std::holds_alternative<Access>(term.op) ? 1 : 0;
  }
  return size;
}

Program::Value Terms::emit(Program& program, const Term& term, const Program::Value* inputs) {
  if (const auto* literal = std::get_if<Literal>(&term.op)) {
    return program.constant_from(literal->bytes, term.type);
  }
  if (const auto* cast = std::get_if<Cast>(&term.op))
    return program.cast(inputs[0], term.type, cast->policy);
  if (const auto* compute = std::get_if<Compute>(&term.op)) {
    return lower_op(program, compute->op, {compute->argument_type, term.type}, inputs);
  }
  if (const auto* activation = std::get_if<ActivationLayerInfo>(&term.op)) {
    return lower_activation(program, *activation, inputs[0]);
  }
  return std::holds_alternative<Quantize>(term.op)
             ? program.quantize(inputs[0], inputs[1], inputs[2], term.type)
             : program.dequantize(inputs[0], inputs[1], inputs[2]);
}

Program Terms::program_for(const std::vector<TermId>& roots) const {
  Program program(get_isa());
  const std::vector<TermId> parts = parts_of(roots);
  std::vector<Program::Value> values;
  values.reserve(parts.size());
  size_t operand = roots.size();
  for (const TermId part : parts) {
    const Term& term = terms_[part];
    Program::Value inputs[kMaxArity] = {};
    for (size_t i = 0; i < term.inputs.size(); ++i)
      inputs[i] = values[index_in(parts, term.inputs[i])];
    values.push_back(access_of(part) != nullptr ? program.input(operand++, term.type)
                                                : emit(program, term, inputs));
  }
  for (size_t output = 0; output < roots.size(); ++output) {
    program.output(output, values[index_in(parts, roots[output])]);
  }
  program.finish();
  return program;
}

}  // namespace lanewise::graph
