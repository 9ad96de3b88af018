#include "ops/run/weak_numbers.h"

#include <algorithm>
#include <map>

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/rules/weak_scalars.h"
#include "lanewise/do_signature_primitive.h"
#include "ops/common/cast.h"

namespace lanewise {
namespace {

using Indexes = std::vector<size_t>;

bool is_number(const Value& value) {
  return value.kind() >= Value::Kind::BOOL && value.kind() <= Value::Kind::FLOAT;
}

/// UNKNOWN if the group has a type that cannot be promoted, which the operator will report.
DataType common_type_of(const ValuePtrList& arguments, const Indexes& group) {
  // Bool promotes to any other type, so it is where both start.
  DataType of_tensors = DataType::BOOL;
  DataType of_numbers = DataType::BOOL;
  for (const size_t i : group) {
    const Value& value = *arguments[i];
    if (is_number(value)) {
      of_numbers = promote_types(of_numbers, scalar_type(value));
    } else if (const DataType type = value.as_tensor().info()->data_type(); is_numeric(type)) {
      of_tensors = promote_types(of_tensors, type);
    } else {
      return DataType::UNKNOWN;
    }
  }
  return promote_weakly(of_tensors, of_numbers);
}

/// Whether an op can use the true value of an integer that lies to one side of the type's range.
bool takes_any_integer(Op op, size_t index, int side) {
  const bool is_idle_bound = op == Op::kClip && index == (side < 0 ? 1 : 2);
  const TypeRule rule = info_of(op).rule;
  return is_idle_bound || rule == TypeRule::kPredicate || rule == TypeRule::kLogical;
}

void convert_group(const std::string& name, std::optional<Op> op, Indexes group,
                   ValuePtrList& arguments) {
  const auto is_absent = [&](size_t i) { return i >= arguments.size(); };
  group.erase(std::remove_if(group.begin(), group.end(), is_absent), group.end());
  DataType type = common_type_of(arguments, group);
  if (type == DataType::UNKNOWN) return;
  // The op may compute in another type, as `divide` does with integers.
  if (op) type = argument_type(info_of(*op).rule, type);
  if (type == DataType::UNKNOWN) return;

  for (const size_t i : group) {
    const Value& number = *arguments[i];
    if (!is_number(number)) continue;
    const bool is_narrowed = number.kind() == Value::Kind::INTEGER && is_integer(type);
    const int side = is_narrowed ? side_of_range(number.as_integer(), type) : 0;
    if (side != 0 && !(op && takes_any_integer(*op, i, side))) {
      throw Error(invalid_value(name, "expected input ", i, " to fit ", type, ", got ",
                                number.as_integer()));
    }
    // A comparison or a logical operator promotes it as it is.
    if (side != 0 && op != Op::kClip) continue;
    arguments[i] = MakeValue(cast_copy(scalar_tensor(number), type, default_scheduler(),
                                       side != 0 ? ConvertPolicy::SATURATE : ConvertPolicy::WRAP));
  }
}

void convert_signature_groups(const Primitive& function, ValuePtrList& arguments) {
  std::map<int, Indexes> groups;
  for (size_t i = 0; function.has_signature() && i < function.signatures().size(); ++i) {
    const Signature& parameter = function.signatures()[i];
    if (parameter.type_group != Signature::kNoGroup) groups[parameter.type_group].push_back(i);
    // A default has its say in the type too.
    if (i == arguments.size() && parameter.default_value) {
      arguments.push_back(parameter.default_value);
    }
  }
  for (const auto& group : groups) convert_group(function.name(), {}, group.second, arguments);
}

}  // namespace

std::optional<Op> elementwise_op_of(const Operator& op) {
  if (op.origin != Operator::Origin::kBuiltIn) return std::nullopt;
  if (op.name == "Where") return Op::kChoose;
  for (size_t number = 0; number < kOpCount; ++number) {
    if (op.name == kOps[number].functor) return static_cast<Op>(number);
  }
  return std::nullopt;
}

ValuePtrList numbers_as_tensors(const Primitive& primitive, ValuePtrList arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value::Kind kind = arguments[i] ? arguments[i]->kind() : Value::Kind::NONE;
    if (kind == Value::Kind::TENSOR || (arguments[i] && is_number(*arguments[i]))) continue;
    throw Error(invalid_type(primitive.name(), "expected a tensor or a number for input ", i,
                             ", got ", kind));
  }
  const Primitive* function = &primitive;
  while (const auto* wrapper = dynamic_cast<const DoSignaturePrimitive*>(function)) {
    function = &wrapper->function();
    convert_signature_groups(*function, arguments);
  }
  const OperatorPtr op = find_operator(function->provider(), function->name());
  convert_group(op->name, elementwise_op_of(*op), op->promoted_input_indexes, arguments);
  for (ValuePtr& argument : arguments) {
    if (is_number(*argument)) argument = MakeValue(scalar_tensor(*argument));
  }
  return arguments;
}

}  // namespace lanewise
