#include "graph/lower/expr_pool.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/rules/op_costs.h"
#include "kernels/elementwise/lowering.h"

namespace lanewise::graph {
namespace {

// Short of a Program's limit, so that however many are live at once, each has room.
constexpr size_t kMostValues = 96;
// More streams than this defeat the prefetchers.
constexpr size_t kMostStreams = 16;
// So that an op on three scalars has room in a program for all their loads.
constexpr size_t kMostScalarValues = 15;
// The most values that lowering makes of a choice or of an op on bits, and of any one expression.
constexpr size_t kChoiceValues = 3;
constexpr size_t kCompoundValues = 9;
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

}  // namespace

bool ExprPool::Size::fits_a_program(size_t outputs) const {
  return values + (2 * outputs) <= kMostValues && streams + outputs <= kMostStreams &&
         loads + outputs <= Program::kMaxOperands;
}

ExprPool::Size& ExprPool::Size::operator+=(const Size& other) {
  values += other.values;
  loads += other.loads;
  streams += other.streams;
  cost += other.cost;
  return *this;
}

uint64_t ExprPool::hash_of(const Expr& expr) {
  uint64_t hash = (expr.op.index() << 8) | slot_of(expr.type);
  const auto mix = [&hash](uint64_t number) {
    hash = (hash ^ (hash >> 29) ^ number) * kGoldenRatio;
  };
  mix(0);
  for (const ExprId input : expr.inputs) mix(input);
  if (const auto* access = std::get_if<Access>(&expr.op)) {
    mix(access->buffer);
    mix(access->offset);
    for (const int64_t stride : access->strides) mix(stride);
  } else if (const auto* literal = std::get_if<Literal>(&expr.op)) {
    uint64_t bits = 0;
    std::memcpy(&bits, literal->bytes, sizeof(bits));
    mix(bits);
  } else if (const auto* compute = std::get_if<Compute>(&expr.op)) {
    mix(static_cast<uint64_t>(compute->op));
  }
  return hash;
}

bool ExprPool::are_equal(const Expr& a, const Expr& b) {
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

ExprId ExprPool::add(Expr expr) {
  const uint64_t hash = hash_of(expr);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (are_equal(exprs_[entry->second], expr)) return entry->second;
  }
  const auto id = static_cast<ExprId>(exprs_.size());
  by_hash_.emplace(hash, id);
  if (!expr.origin) expr.origin = origin_;
  exprs_.push_back(std::move(expr));
  exprs_[id].scalar_values = scalar_values_of(id);
  visits_.emplace_back();
  return id;
}

size_t ExprPool::scalar_values_of(ExprId expr) const {
  const Size own = own_size_of(expr);
  size_t values = own.values;
  for (const ExprId input : exprs_[expr].inputs) {
    if (!is_scalar(input)) return 0;
    values += exprs_[input].scalar_values;
  }
  return own.streams == 0 && values <= kMostScalarValues ? values : 0;
}

ExprId ExprPool::load(const Access& access) { return add({access, access.type, {}}); }

ExprId ExprPool::literal(const std::byte* element, DataType type) {
  Literal literal{};
  std::memcpy(literal.bytes, element, data_size_from_type(type));
  return add({literal, type, {}});
}

ExprId ExprPool::literal(double value, DataType type) {
  Literal made{};
  write_scalar(value, type, made.bytes);
  return add({made, type, {}});
}

ExprId ExprPool::cast(ExprId expr, DataType type, ConvertPolicy policy) {
  if (type_of(expr) == type) return expr;
  const auto* given = std::get_if<Literal>(&exprs_[expr].op);
  if (given == nullptr) return add({Cast{policy}, type, {expr}});
  Literal made{};
  cast_for(get_isa(), type_of(expr), type, policy)(given->bytes, made.bytes, 1);
  return add({made, type, {}});
}

/// For a power of -1.5, -0.5 or 1.5, whose three roundings stay within the bound of `power` itself.
ExprId ExprPool::power_by_root(ExprId base, double power) {
  const DataType type = type_of(base);
  const auto of = [&](Op op, const Inputs& inputs) {
    return add({Compute{op, type}, info_of(op).gives_bool() ? DataType::BOOL : type, inputs});
  };
  const auto number = [&](double value) { return literal(value, type); };
  // Such a power of -inf or -0 is that of its magnitude, and one of another negative number is NaN.
  const ExprId size = of(Op::kAbs, {base});
  const ExprId is_signless = of(Op::kEqual, {base, number(-HUGE_VAL)});
  const ExprId root = of(Op::kAbs, {of(Op::kSqrt, {of(Op::kChoose, {is_signless, size, base})})});
  if (power == -0.5) return of(Op::kReciprocal, {root});
  if (power == 1.5) return of(Op::kMultiply, {size, root});
  // This keeps the divisor normal wherever the quotient is finite and not zero.
  const ExprId is_large = of(Op::kGreater, {size, number(1)});
  const ExprId scale = of(Op::kChoose, {is_large, number(0x1p-60), number(0x1p60)});
  return of(Op::kDivide, {scale, of(Op::kMultiply, {of(Op::kMultiply, {size, scale}), root})});
}

/// Up to the fourth power, the roundings stay within the bound of `power` itself.
std::optional<ExprId> ExprPool::cheaper_power(ExprId base, ExprId exponent) {
  const auto* given = std::get_if<Literal>(&exprs_[exponent].op);
  if (given == nullptr) return std::nullopt;
  const DataType type = type_of(base);
  const auto of = [&](Op op, const Inputs& inputs) {
    return add({Compute{op, type}, type, inputs});
  };
  const double power = read_scalar(given->bytes, type);
  if (power == 1) return base;
  if (power == -1 && is_data_type_float(type)) return of(Op::kReciprocal, {base});
  if (is_data_type_float(type) && (std::abs(power) == 1.5 || power == -0.5))
    return power_by_root(base, power);
  if (power != 2 && power != 3 && power != 4) return std::nullopt;
  const ExprId square = of(Op::kSquare, {base});
  if (power == 2) return square;
  return power == 3 ? of(Op::kMultiply, {square, base}) : of(Op::kSquare, {square});
}

ExprId ExprPool::apply(Op op, DataType argument_type, Inputs arguments) {
  // These keep the bits of a half type, which a view may read as something else.
  const bool moves_bits = op == Op::kChoose || op == Op::kAbs || op == Op::kNegative;
  const DataType type = moves_bits ? argument_type : compute_type_for(argument_type);
  const auto is_whole = [this](ExprId expr) { return is_integer(type_of(expr)); };
  // No type holds both uint64 and int64, so lowering compares them as they are.
  const bool compares_across_signs = info_of(op).rule == TypeRule::kPredicate &&
                                     type == DataType::F64 &&
                                     std::all_of(arguments.begin(), arguments.end(), is_whole);
  for (size_t i = 0; i < arguments.size() && !compares_across_signs; ++i) {
    arguments[i] = cast(arguments[i], op == Op::kChoose && i == 0 ? DataType::BOOL : type);
  }
  if (info_of(op).gives_bool()) return add({Compute{op, type}, DataType::BOOL, arguments});
  const std::optional<ExprId> product =
      op == Op::kPower ? cheaper_power(arguments[0], arguments[1]) : std::nullopt;
  return cast(product ? *product : add({Compute{op, type}, type, arguments}), argument_type);
}

ExprId ExprPool::activate(const ActivationLayerInfo& activation, ExprId expr) {
  return add({activation, type_of(expr), {expr}});
}

ExprId ExprPool::quantize(ExprId real, ExprId scale, ExprId zero_point, DataType code_type) {
  return add({Quantize{}, code_type, {cast(real, DataType::F32), scale, zero_point}});
}

ExprId ExprPool::dequantize(ExprId codes, ExprId scale, ExprId zero_point) {
  return add({Dequantize{}, DataType::F32, {codes, scale, zero_point}});
}

ExprId ExprPool::with_inputs(ExprId expr, const Inputs& inputs) {
  Expr copy = exprs_[expr];
  copy.inputs = inputs;
  return add(std::move(copy));
}

ExprId ExprPool::with_loads(ExprId expr, const std::function<ExprId(const Access&)>& replace) {
  std::vector<ExprId> parts = parts_of({expr});
  for (ExprId& part : parts) {
    Inputs inputs;
    for (const ExprId input : inputs_of(part)) inputs.push_back(parts[visits_[input].place]);
    const Access* access = access_of(part);
    // A copy, since adding an expression may move the others.
    part = access != nullptr ? replace(Access(*access)) : with_inputs(part, inputs);
  }
  return parts.back();
}

ExprId ExprPool::through(ExprId expr, const AxisMap& map) {
  return with_loads(expr, [&](const Access& access) { return load(access.through(map)); });
}

std::vector<ExprId> ExprPool::parts_of(const std::vector<ExprId>& roots) const {
  ++walk_;
  const auto is_new = [this](ExprId expr) { return visits_[expr].walk != walk_; };
  std::vector<ExprId> parts;
  parts.reserve(kMostValues);
  pending_.assign(roots.rbegin(), roots.rend());
  while (!pending_.empty()) {
    const ExprId expr = pending_.back();
    const Inputs& inputs = inputs_of(expr);
    const ExprId* next = std::find_if(inputs.begin(), inputs.end(), is_new);
    if (next != inputs.end()) {
      pending_.push_back(*next);
      continue;
    }
    pending_.pop_back();
    if (!is_new(expr)) continue;
    visits_[expr] = {walk_, static_cast<uint32_t>(parts.size())};
    parts.push_back(expr);
  }
  return parts;
}

std::vector<Access> ExprPool::loads_of(const std::vector<ExprId>& roots) const {
  std::vector<Access> loads;
  for (const ExprId part : parts_of(roots)) {
    if (const Access* access = access_of(part)) loads.push_back(*access);
  }
  return loads;
}

std::vector<uint32_t> ExprPool::origins_of(const std::vector<ExprId>& roots) const {
  std::vector<uint32_t> origins;
  for (const ExprId part : parts_of(roots)) {
    if (!is_leaf(part)) origins.push_back(*exprs_[part].origin);
  }
  return origins;
}

ExprPool::Size ExprPool::own_size_of(ExprId id) const {
  const Expr& expr = exprs_[id];
  Size size;
  size.values = 1;
  if (const auto* access = std::get_if<Access>(&expr.op)) {
    size.loads = 1;
    size.streams = access->is_one_element() ? 0 : 1;
  } else if (const auto* compute = std::get_if<Compute>(&expr.op)) {
    size.cost = cost_of(compute->op);
    if (type_of(expr.inputs.end()[-1]) != compute->argument_type) size.values = kCompoundValues;
    if (compute->op == Op::kChoose || is_half(expr.type)) size.values = kChoiceValues;
  } else if (std::holds_alternative<ActivationLayerInfo>(expr.op)) {
    size.cost = kMathsCost;
    size.values = kCompoundValues;
  } else if (!expr.inputs.empty()) {
    size.cost = std::holds_alternative<Quantize>(expr.op) ? kDivisionCost : 1;
  }
  if (is_scalar(id)) size.cost = 0;
  return size;
}

ExprPool::Size ExprPool::size_of(const std::vector<ExprId>& roots) const {
  Size size;
  for (const ExprId part : parts_of(roots)) size += own_size_of(part);
  return size;
}

Program::Value ExprPool::emit(Program& program, const Expr& expr, const Program::Value* inputs) {
  if (const auto* literal = std::get_if<Literal>(&expr.op)) {
    return program.constant_from(literal->bytes, expr.type);
  }
  if (const auto* cast = std::get_if<Cast>(&expr.op))
    return program.cast(inputs[0], expr.type, cast->policy);
  if (const auto* compute = std::get_if<Compute>(&expr.op)) {
    return lower_op(program, compute->op, {compute->argument_type, expr.type}, inputs);
  }
  if (const auto* activation = std::get_if<ActivationLayerInfo>(&expr.op)) {
    return lower_activation(program, *activation, inputs[0]);
  }
  return std::holds_alternative<Quantize>(expr.op)
             ? program.quantize(inputs[0], inputs[1], inputs[2], expr.type)
             : program.dequantize(inputs[0], inputs[1], inputs[2]);
}

Program ExprPool::program_for(const std::vector<ExprId>& roots,
                              const std::vector<ExprId>& order) const {
  Program program(get_isa());
  const std::vector<ExprId> parts = parts_of(roots);
  std::vector<Program::Value> values(parts.size());
  size_t operand = roots.size();
  const auto add_term = [&](ExprId part) {
    const Expr& expr = exprs_[part];
    Program::Value inputs[kMaxArity] = {};
    for (size_t i = 0; i < expr.inputs.size(); ++i)
      inputs[i] = values[visits_[expr.inputs[i]].place];
    values[visits_[part].place] = access_of(part) != nullptr ? program.input(operand++, expr.type)
                                                             : emit(program, expr, inputs);
  };
  for (const ExprId part : parts) {
    if (is_leaf(part) || is_scalar(part)) add_term(part);
  }
  for (const ExprId part : order) add_term(part);
  for (size_t output = 0; output < roots.size(); ++output) {
    program.output(output, values[visits_[roots[output]].place]);
  }
  program.finish();
  return program;
}

}  // namespace lanewise::graph
