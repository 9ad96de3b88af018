#include "core/rules/elementwise_types.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"

namespace lanewise {

const char* public_name(Op op) {
  switch (op) {
    case Op::kAddSaturated:
      return "add";
    case Op::kSubtractSaturated:
      return "subtract";
    case Op::kMultiplySaturated:
      return "multiply";
    case Op::kChoose:
      return "where";
    case Op::kGeluTanh:
      return "gelu";
    case Op::kNdtr:
      return "ndtr";
    default:
      return info_of(op).name;
  }
}

const char* argument_name(Op op, size_t index) {
  static constexpr const char* kBinary[] = {"x1", "x2"};
  static constexpr const char* kClip[] = {"x", "min", "max"};
  static constexpr const char* kChoose[] = {"cond", "x", "y"};
  const OpInfo& info = info_of(op);
  if (info.arity == 3) return (op == Op::kClip ? kClip : kChoose)[index];
  if (info.rule == TypeRule::kActivation && index == 1) return op == Op::kElu ? "alpha" : "slope";
  return info.arity == 1 || info.rule == TypeRule::kActivation ? "x" : kBinary[index];
}

Status check_numeric(const char* op, const char* name, DataType type) {
  if (is_numeric(type)) return {};
  return invalid_type(op, "expected ", name, " of a bool, integer or float type, got ", type);
}

Status check_parameter(const char* op, const char* name, double value, DataType computed_in) {
  if (std::isfinite(computed_in == DataType::F64 ? value : static_cast<float>(value))) return {};
  return invalid_value(op, "expected ", name, " to be finite in ", computed_in, ", got ", value);
}

Status check_dequantize_types(DataType codes, DataType result) {
  if (!is_data_type_quantized(codes))
    return invalid_type("dequantize", "expected qx of a quantized type, got ", codes);
  if (is_data_type_float(result)) return {};
  return invalid_type("dequantize", "expected a float type for dtype, got ", result);
}

Status resolve_types(Op op, const DataType* inputs, OpTypes& types) {
  const OpInfo& info = info_of(op);
  for (size_t i = 0; i < info.arity; ++i) {
    if (!is_numeric(inputs[i]))
      return check_numeric(public_name(op), argument_name(op, i), inputs[i]);
  }
  const DataType* first = inputs + (op == Op::kChoose ? 1 : 0);
  const DataType* last = inputs + (info.rule == TypeRule::kActivation ? 1 : info.arity);
  // Promotion is not associative: int8 and uint8 make int16, yet each fits float16. As in NumPy,
  // a float goes first.
  const DataType highest = *std::max_element(first, last);
  const bool wants_float = info.rule == TypeRule::kFloat && !is_data_type_float(highest);
  DataType promoted = wants_float ? float_type_for(highest) : highest;
  for (const DataType* type = first; type != last; ++type)
    promoted = promote_types(promoted, *type);

  types.argument = argument_type(info.rule, promoted);
  types.result = info.gives_bool() ? DataType::BOOL : types.argument;
  if (types.argument != DataType::UNKNOWN) return {};
  return invalid_type(
      public_name(op), "expected ", argument_name(op, 0), info.arity == 2 ? " and x2" : "",
      info.rule == TypeRule::kNoBool ? " of an integer or float" : " of a bool or integer",
      " type, got ", promoted);
}

Op saturating(Op op, DataType argument) {
  if (!is_integer(argument)) return op;
  if (op == Op::kAdd) return Op::kAddSaturated;
  if (op == Op::kSubtract) return Op::kSubtractSaturated;
  return op == Op::kMultiply ? Op::kMultiplySaturated : op;
}

}  // namespace lanewise
