#include "graph/terms.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "kernels/lowering.h"

namespace lanewise::graph {
namespace {

// Short of a Program's limit, so that however many are live at once, each has room.
constexpr size_t kMostValues = 96;
// More streams than this defeat the prefetchers.
constexpr size_t kMostStreams = 16;
// So that an op on three scalars has room in a program for all their loads.
constexpr size_t kMostScalarValues = 15;
// The most values that lowering makes of a choice or of an op on bits, and of any one term.
constexpr size_t kChoiceValues = 3;
constexpr size_t kCompoundValues = 9;
constexpr int64_t kDivisionCost = 3;
constexpr int64_t kMathsCost = 12;
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

int64_t cost_of(Op op, DataType type) {
  if (Program::extra_cost(op, type) > 0) return kMathsCost;
  return op == Op::kDivide || op == Op::kSqrt || op == Op::kReciprocal ? kDivisionCost : 1;
}

}  // namespace

bool Terms::Size::fits_a_program(size_t outputs) const {
  return values + (2 * outputs) <= kMostValues && streams + outputs <= kMostStreams &&
         loads + outputs <= Program::kMaxOperands;
}

Terms::Size& Terms::Size::operator+=(const Size& other) {
  values += other.values;
  loads += other.loads;
  streams += other.streams;
  cost += other.cost;
  return *this;
}

uint64_t Terms::hash_of(const Term& term) {
  uint64_t hash = (term.op.index() << 8) | slot_of(term.type);
  const auto mix = [&hash](uint64_t number) {
    hash = (hash ^ (hash >> 29) ^ number) * kGoldenRatio;
  };
  mix(0);
  for (const TermId input : term.inputs) mix(input);
  if (const auto* access = std::get_if<Access>(&term.op)) {
    mix(access->buffer);
    mix(access->offset);
    for (const int64_t stride : access->strides) mix(stride);
  } else if (const auto* literal = std::get_if<Literal>(&term.op)) {
    uint64_t bits = 0;
    std::memcpy(&bits, literal->bytes, sizeof(bits));
    mix(bits);
  } else if (const auto* compute = std::get_if<Compute>(&term.op)) {
    mix(static_cast<uint64_t>(compute->op));
  }
  return hash;
}

bool Terms::are_equal(const Term& a, const Term& b) {
  if (a.op.index() != b.op.index() || a.type != b.type ||
      !std::equal(a.inputs.begin(), a.inputs.end(), b.inputs.begin(), b.inputs.end()))
    return false;
  if (const auto* access = std::get_if<Access>(&a.op)) return *access == std::get<Access>(b.op);
  if (const auto* literal = std::get_if<Literal>(&a.op))
    return std::memcmp(literal->bytes, std::get<Literal>(b.op).bytes, sizeof(Literal)) == 0;
  if (const auto* cast = std::get_if<Cast>(&a.op))
    return cast->policy == std::get<Cast>(b.op).policy;
  if (const auto* compute = std::get_if<Compute>(&a.op))
    return compute->op == std::get<Compute>(b.op).op;
  const auto* activation = std::get_if<ActivationLayerInfo>(&a.op);
  if (activation == nullptr) return true;
  const auto& other = std::get<ActivationLayerInfo>(b.op);
  const auto is_same = [](double x, double y) {
    return x == y && std::signbit(x) == std::signbit(y);
  };
  return activation->activation() == other.activation() && is_same(activation->a(), other.a()) &&
         is_same(activation->b(), other.b());
}

TermId Terms::add(Term term) {
  const uint64_t hash = hash_of(term);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (are_equal(terms_[entry->second], term)) return entry->second;
  }
  const auto id = static_cast<TermId>(terms_.size());
  by_hash_.emplace(hash, id);
  if (!term.origin) term.origin = origin_;
  terms_.push_back(std::move(term));
  terms_[id].scalar_values = scalar_values_of(id);
  visits_.emplace_back();
  return id;
}

size_t Terms::scalar_values_of(TermId term) const {
  const Size own = own_size_of(term);
  size_t values = own.values;
  for (const TermId input : terms_[term].inputs) {
    if (!is_scalar(input)) return 0;
    values += terms_[input].scalar_values;
  }
  return own.streams == 0 && values <= kMostScalarValues ? values : 0;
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
  const auto of = [&](Op op, const Inputs& inputs) {
    return add({Compute{op, type}, type, inputs});
  };
  const double power = read_scalar(given->bytes, type);
  if (power == 1) return base;
  if (power == -1 && is_data_type_float(type)) return of(Op::kReciprocal, {base});
  if (power != 2 && power != 3 && power != 4) return std::nullopt;
  const TermId square = of(Op::kSquare, {base});
  if (power == 2) return square;
  return power == 3 ? of(Op::kMultiply, {square, base}) : of(Op::kSquare, {square});
}

TermId Terms::apply(Op op, DataType argument_type, Inputs arguments) {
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
  if (info_of(op).gives_bool()) return add({Compute{op, type}, DataType::BOOL, arguments});
  const std::optional<TermId> product =
      op == Op::kPower ? power_by_multiplying(arguments[0], arguments[1]) : std::nullopt;
  return cast(product ? *product : add({Compute{op, type}, type, arguments}), argument_type);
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

TermId Terms::with_inputs(TermId term, const Inputs& inputs) {
  Term copy = terms_[term];
  copy.inputs = inputs;
  return add(std::move(copy));
}

TermId Terms::with_loads(TermId term, const std::function<TermId(const Access&)>& replace) {
  std::vector<TermId> parts = parts_of({term});
  for (TermId& part : parts) {
    Inputs inputs;
    for (const TermId input : inputs_of(part)) inputs.push_back(parts[visits_[input].place]);
    const Access* access = access_of(part);
    // A copy, since adding a term may move the others.
    part = access != nullptr ? replace(Access(*access)) : with_inputs(part, inputs);
  }
  return parts.back();
}

TermId Terms::through(TermId term, const AxisMap& map) {
  return with_loads(term, [&](const Access& access) { return load(access.through(map)); });
}

std::vector<TermId> Terms::parts_of(const std::vector<TermId>& roots) const {
  ++walk_;
  const auto is_new = [this](TermId term) { return visits_[term].walk != walk_; };
  std::vector<TermId> parts;
  parts.reserve(kMostValues);
  pending_.assign(roots.rbegin(), roots.rend());
  while (!pending_.empty()) {
    const TermId term = pending_.back();
    const Inputs& inputs = inputs_of(term);
    const TermId* next = std::find_if(inputs.begin(), inputs.end(), is_new);
    if (next != inputs.end()) {
      pending_.push_back(*next);
      continue;
    }
    pending_.pop_back();
    if (!is_new(term)) continue;
    visits_[term] = {walk_, static_cast<uint32_t>(parts.size())};
    parts.push_back(term);
  }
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

Terms::Size Terms::own_size_of(TermId id) const {
  const Term& term = terms_[id];
  Size size;
  size.values = 1;
  if (const auto* access = std::get_if<Access>(&term.op)) {
    size.loads = 1;
    size.streams = access->is_one_element() ? 0 : 1;
  } else if (const auto* compute = std::get_if<Compute>(&term.op)) {
    size.cost = cost_of(compute->op, compute->argument_type);
    if (type_of(term.inputs.end()[-1]) != compute->argument_type) size.values = kCompoundValues;
    if (compute->op == Op::kChoose || is_half(term.type)) size.values = kChoiceValues;
  } else if (std::holds_alternative<ActivationLayerInfo>(term.op)) {
    size.cost = kMathsCost;
    size.values = kCompoundValues;
  } else if (!term.inputs.empty()) {
    size.cost = std::holds_alternative<Quantize>(term.op) ? kDivisionCost : 1;
  }
  if (is_scalar(id)) size.cost = 0;
  return size;
}

Terms::Size Terms::size_of(const std::vector<TermId>& roots) const {
  Size size;
  for (const TermId part : parts_of(roots)) size += own_size_of(part);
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
      inputs[i] = values[visits_[term.inputs[i]].place];
    values.push_back(access_of(part) != nullptr ? program.input(operand++, term.type)
                                                : emit(program, term, inputs));
  }
  for (size_t output = 0; output < roots.size(); ++output) {
    program.output(output, values[visits_[roots[output]].place]);
  }
  program.finish();
  return program;
}

}  // namespace lanewise::graph
