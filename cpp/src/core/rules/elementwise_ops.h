#pragma once

// The one list of elementwise ops. It drives type rules, dispatch, bindings, primitives and tests.
// Each op has a functor of the same name in ukernels/elementwise/.

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "core/rules/promotion.h"

// X(functor, name, arity, type rule)

/// Ops whose results are fixed to the bit, on every ISA.
#define LANEWISE_EXACT_OPS(X)                              \
  X(Add, "add", 2, kAnyType)                               \
  X(Subtract, "subtract", 2, kNoBool)                      \
  X(Multiply, "multiply", 2, kAnyType)                     \
  X(Divide, "divide", 2, kTrueDivision)                    \
  X(FloorDivide, "floor_divide", 2, kBoolAsInt8)           \
  X(Remainder, "remainder", 2, kBoolAsInt8)                \
  X(Minimum, "minimum", 2, kAnyType)                       \
  X(Maximum, "maximum", 2, kAnyType)                       \
  X(Clip, "clip", 3, kAnyType)                             \
  X(Negative, "negative", 1, kNoBool)                      \
  X(Abs, "abs", 1, kAnyType)                               \
  X(Sign, "sign", 1, kNoBool)                              \
  X(Square, "square", 1, kBoolAsInt8)                      \
  X(Sqrt, "sqrt", 1, kFloat)                               \
  X(Reciprocal, "reciprocal", 1, kBoolAsInt8)              \
  X(Floor, "floor", 1, kAnyType)                           \
  X(Ceil, "ceil", 1, kAnyType)                             \
  X(Trunc, "trunc", 1, kAnyType)                           \
  X(Rint, "rint", 1, kFloat)                               \
  X(Equal, "equal", 2, kPredicate)                         \
  X(NotEqual, "not_equal", 2, kPredicate)                  \
  X(Less, "less", 2, kPredicate)                           \
  X(LessEqual, "less_equal", 2, kPredicate)                \
  X(Greater, "greater", 2, kPredicate)                     \
  X(GreaterEqual, "greater_equal", 2, kPredicate)          \
  X(Isnan, "isnan", 1, kPredicate)                         \
  X(Isinf, "isinf", 1, kPredicate)                         \
  X(Isfinite, "isfinite", 1, kPredicate)                   \
  X(LogicalAnd, "logical_and", 2, kLogical)                \
  X(LogicalOr, "logical_or", 2, kLogical)                  \
  X(LogicalXor, "logical_xor", 2, kLogical)                \
  X(LogicalNot, "logical_not", 1, kLogical)                \
  X(BitwiseAnd, "bitwise_and", 2, kBitwise)                \
  X(BitwiseOr, "bitwise_or", 2, kBitwise)                  \
  X(BitwiseXor, "bitwise_xor", 2, kBitwise)                \
  X(Invert, "invert", 1, kBitwise)                         \
  X(LeftShift, "left_shift", 2, kInteger)                  \
  X(RightShift, "right_shift", 2, kInteger)                \
  X(Relu, "relu", 1, kAnyType)                             \
  X(LeakyRelu, "leaky_relu", 2, kActivation)               \
  X(AddSaturated, "_add_saturated", 2, kInteger)           \
  X(SubtractSaturated, "_subtract_saturated", 2, kInteger) \
  X(MultiplySaturated, "_multiply_saturated", 2, kInteger) \
  X(Choose, "_choose", 3, kAnyType)

/// Ops that approximate, within the bounds of simd/math/math.h.
#define LANEWISE_MATHS_OPS(X)           \
  X(Power, "power", 2, kBoolAsInt8)     \
  X(Exp, "exp", 1, kFloat)              \
  X(Exp2, "exp2", 1, kFloat)            \
  X(Expm1, "expm1", 1, kFloat)          \
  X(Log, "log", 1, kFloat)              \
  X(Log2, "log2", 1, kFloat)            \
  X(Log10, "log10", 1, kFloat)          \
  X(Log1p, "log1p", 1, kFloat)          \
  X(Sin, "sin", 1, kFloat)              \
  X(Cos, "cos", 1, kFloat)              \
  X(Arcsin, "arcsin", 1, kFloat)        \
  X(Arccos, "arccos", 1, kFloat)        \
  X(Arctan, "arctan", 1, kFloat)        \
  X(Arctan2, "arctan2", 2, kFloat)      \
  X(Tanh, "tanh", 1, kFloat)            \
  X(Rsqrt, "rsqrt", 1, kFloat)          \
  X(Erf, "erf", 1, kFloat)              \
  X(Sigmoid, "sigmoid", 1, kFloat)      \
  X(Elu, "elu", 2, kActivation)         \
  X(Softplus, "softplus", 1, kFloat)    \
  X(Silu, "silu", 1, kFloat)            \
  X(HardSwish, "hard_swish", 1, kFloat) \
  X(Gelu, "gelu", 1, kFloat)            \
  X(GeluTanh, "_gelu_tanh", 1, kFloat)  \
  X(Swish, "_swish", 2, kActivation)    \
  X(Ndtr, "_ndtr", 1, kFloat)

namespace lanewise {

/// Which types an op takes and gives. Unless a rule says otherwise, the inputs are promoted to one
/// type, which is also the result's.
enum class TypeRule : uint8_t {
  kAnyType,
  kNoBool,
  kBoolAsInt8,
  kFloat,         ///< Integers become the narrowest float that holds them.
  kActivation,    ///< As kFloat, by the first input alone: the second is a parameter.
  kTrueDivision,  ///< Integers become float64.
  kPredicate,     ///< Gives bool.
  kLogical,       ///< Gives bool, from whether each input is zero.
  kBitwise,       ///< Integers and bool.
  kInteger,       ///< Integers, with bool as int8.
};

#define LANEWISE_ENUMERATOR(functor, name, arity, rule) k##functor,
enum class Op : uint8_t {
  LANEWISE_EXACT_OPS(LANEWISE_ENUMERATOR) LANEWISE_MATHS_OPS(LANEWISE_ENUMERATOR)
};
#undef LANEWISE_ENUMERATOR

struct OpInfo {
  /// The Python function's. A leading underscore marks an op that has no function of its own.
  const char* name;
  const char* functor;
  size_t arity;
  TypeRule rule;
  bool is_exact;

  constexpr bool gives_bool() const {
    return rule == TypeRule::kPredicate || rule == TypeRule::kLogical;
  }
  constexpr bool is_public() const { return name[0] != '_'; }
};

#define LANEWISE_EXACT_INFO(functor, name, arity, rule) \
  {name, #functor, arity, TypeRule::rule, true},
#define LANEWISE_MATHS_INFO(functor, name, arity, rule) \
  {name, #functor, arity, TypeRule::rule, false},
constexpr OpInfo kOps[] = {LANEWISE_EXACT_OPS(LANEWISE_EXACT_INFO)
                               LANEWISE_MATHS_OPS(LANEWISE_MATHS_INFO)};
#undef LANEWISE_EXACT_INFO
#undef LANEWISE_MATHS_INFO

constexpr size_t kOpCount = std::size(kOps);
constexpr size_t kMaxArity = 3;

constexpr const OpInfo& info_of(Op op) { return kOps[static_cast<size_t>(op)]; }

/// The type that an op takes its arguments in, given their promoted type; UNKNOWN if it has none.
constexpr DataType argument_type(TypeRule rule, DataType promoted) {
  const bool is_bool = promoted == DataType::BOOL;
  const bool is_float = is_data_type_float(promoted);
  switch (rule) {
    case TypeRule::kNoBool:
      return is_bool ? DataType::UNKNOWN : promoted;
    case TypeRule::kBoolAsInt8:
      return is_bool ? DataType::S8 : promoted;
    case TypeRule::kFloat:
    case TypeRule::kActivation:
      return float_type_for(promoted);
    case TypeRule::kTrueDivision:
      return is_float ? promoted : DataType::F64;
    case TypeRule::kBitwise:
      return is_float ? DataType::UNKNOWN : promoted;
    case TypeRule::kInteger:
      if (is_float) return DataType::UNKNOWN;
      return is_bool ? DataType::S8 : promoted;
    default:
      return promoted;
  }
}

/// Whether an op has a loop for this type.
constexpr bool computes_in(TypeRule rule, DataType type) {
  return !is_half(type) && argument_type(rule, type) == type;
}

}  // namespace lanewise
