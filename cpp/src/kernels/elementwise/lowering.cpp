#include "kernels/elementwise/lowering.h"

#include "core/errors.h"
#include "core/tensor/quantization.h"

namespace lanewise {
namespace {

using Value = Program::Value;

/// uint64 and a signed integer have no common integer type, and float64 would round them. Where the
/// signed one is negative, the answer is that for 0 against 1; elsewhere both fit uint64.
Value compare_across_signs(Program& program, Op op, Value a, Value b) {
  const bool first_is_signed = is_signed_integer(program.type_of(a));
  const Value signed_one = first_is_signed ? a : b;
  const Value is_negative =
      program.apply(Op::kLess, signed_one, program.constant(0, program.type_of(signed_one)));
  const Value zero = program.constant(0, DataType::U8);
  const Value one = program.constant(1, DataType::U8);
  const Value if_negative =
      program.apply(op, first_is_signed ? zero : one, first_is_signed ? one : zero);
  const Value left = program.cast(a, DataType::U64);
  const Value right = program.cast(b, DataType::U64);
  return program.apply(Op::kChoose, is_negative, if_negative, program.apply(op, left, right));
}

}  // namespace

Value lower_op(Program& program, Op op, const OpTypes& types, const Value* arguments) {
  const OpInfo& info = info_of(op);
  if (info.rule == TypeRule::kPredicate && types.argument == DataType::F64 && info.arity == 2 &&
      is_integer(program.type_of(arguments[0])) && is_integer(program.type_of(arguments[1]))) {
    return compare_across_signs(program, op, arguments[0], arguments[1]);
  }

  if (is_half(types.argument) && (op == Op::kAbs || op == Op::kNegative)) {
    const Value mask = program.constant(op == Op::kAbs ? 0x7FFF : 0x8000, DataType::U16);
    return program.apply(op == Op::kAbs ? Op::kBitwiseAnd : Op::kBitwiseXor, mask, arguments[0]);
  }
  if (op == Op::kChoose) {
    const DataType flags = integer_type(data_size_from_type(types.argument), false);
    // An integer that is only widened stays zero or not, so it need not become a bool first.
    const DataType given = program.type_of(arguments[0]);
    const bool widens =
        is_integer(given) && data_size_from_type(given) <= data_size_from_type(flags);
    const Value condition =
        program.cast(widens ? arguments[0] : program.cast(arguments[0], DataType::BOOL), flags);
    const Value x = program.cast(arguments[1], types.argument);
    const Value chosen =
        program.apply(op, condition, x, program.cast(arguments[2], types.argument));
    // A true input may be any byte but zero.
    return types.argument == DataType::BOOL ? program.apply(Op::kLogicalOr, chosen, chosen)
                                            : chosen;
  }

  // An input that fits a half type is as exact in float32, so it goes there directly.
  Value converted[kMaxArity] = {};
  for (size_t i = 0; i < info.arity; ++i) {
    converted[i] = program.cast(arguments[i], compute_type_for(types.argument));
  }
  return program.apply(op, converted[0], converted[1], converted[2]);
}

Value decode(Program& program, Value stored, const ITensorInfo& info) {
  const DataType type = info.data_type();
  if (!is_data_type_quantized(type)) return program.cast(stored, compute_type_for(type));
  const QuantizationInfo& quantization = info.quantization_info();
  return program.dequantize(stored, program.constant(quantization.scale()[0], DataType::F32),
                            program.constant(quantization.offset()[0], DataType::S32));
}

Value encode(Program& program, Value real, const ITensorInfo& info) {
  const DataType type = info.data_type();
  if (!is_data_type_quantized(type)) return program.cast(real, type);
  const QuantizationInfo& quantization = info.quantization_info();
  return program.quantize(real, program.constant(quantization.scale()[0], DataType::F32),
                          program.constant(quantization.offset()[0], DataType::S32),
                          storage_type(type));
}

Value lower_activation(Program& program, const ActivationLayerInfo& activation, Value x) {
  using Function = ActivationLayerInfo::ActivationFunction;
  const auto constant = [&](double value) { return program.constant(value, program.type_of(x)); };
  const auto with = [&](Op op, Value value, double parameter) {
    return program.apply(op, value, constant(parameter));
  };
  // A factor of zero takes even infinity to its limit.
  const auto times = [&](Value value, double factor) {
    if (factor == 0) value = program.apply(Op::kClip, value, constant(-1), constant(1));
    return with(Op::kMultiply, value, factor);
  };
  // Rounded first, since a tiny factor may become zero.
  const auto rounded = [&](double value) -> double {
    return program.type_of(x) == DataType::F32 ? static_cast<float>(value) : value;
  };
  const double a = rounded(activation.a());
  const double b = rounded(activation.b());
  switch (activation.activation()) {
    case Function::IDENTITY:
      return x;
    case Function::RELU:
      return program.apply(Op::kRelu, x);
    case Function::BOUNDED_RELU:
      return with(Op::kMinimum, program.apply(Op::kRelu, x), a);
    case Function::LU_BOUNDED_RELU:
      return with(Op::kMinimum, with(Op::kMaximum, x, b), a);
    case Function::LEAKY_RELU:
      return with(Op::kLeakyRelu, x, a);
    case Function::LINEAR:
      return with(Op::kAdd, times(x, a), b);
    case Function::ABS:
      return program.apply(Op::kAbs, x);
    case Function::SQUARE:
      return program.apply(Op::kSquare, x);
    case Function::SQRT:
      return program.apply(Op::kSqrt, x);
    case Function::LOGISTIC:
      return program.apply(Op::kSigmoid, x);
    case Function::TANH: {
      const Value tanh = program.apply(Op::kTanh, b == 1 ? x : times(x, b));
      return a == 1 ? tanh : with(Op::kMultiply, tanh, a);
    }
    case Function::SOFT_RELU:
      return program.apply(Op::kSoftplus, x);
    case Function::ELU:
      return with(Op::kElu, x, a);
    case Function::SWISH:
      return a == 1 ? program.apply(Op::kSilu, x) : with(Op::kSwish, x, a);
    case Function::HARD_SWISH:
      return program.apply(Op::kHardSwish, x);
    case Function::GELU:
      return program.apply(Op::kGelu, x);
  }
  throw Error(invalid_value("activation", "expected a known function"));
}

}  // namespace lanewise
