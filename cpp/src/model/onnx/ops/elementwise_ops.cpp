#include <cfloat>
#include <cmath>

#include "core/rules/promotion.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

template <Op kOp>
Symbol by_op(NodeContext& at) {
  return apply(kOp, at[0], at[1]);
}

/// Of all the inputs, from the left.
template <Op kOp>
Symbol folded_by(NodeContext& at) {
  Symbol total = at[0];
  for (size_t index = 1; index < at.inputs.size(); ++index) total = apply(kOp, total, at[index]);
  return total;
}

/// For the few float functions that also take integers, and keep their type.
template <Op kOp>
Symbol in_own_type(NodeContext& at) {
  return cast(apply(kOp, is_integer(at[0].type()) ? cast(at[0], DataType::F64) : at[0]),
              at[0].type());
}

Symbol magnitude(Symbol x) { return apply(Op::kAbs, x); }

/// For an odd function that was computed on magnitudes.
Symbol with_sign_of(Symbol x, Symbol y) {
  return where(x < 0, -y, where(equal(x, like(x, 0)), x, y));
}

/// The remainder of a division that rounds toward zero.
Symbol truncated_remainder(Symbol a, Symbol b) {
  if (!is_integer(a.type())) {
    const Symbol rest = apply(Op::kRemainder, magnitude(a), magnitude(b));
    return where(a < 0, -rest, rest);
  }
  const Symbol floored = apply(Op::kRemainder, a, b);
  const Symbol differs =
      apply(Op::kNotEqual, a < 0, b < 0) & apply(Op::kNotEqual, floored, like(a, 0));
  return where(differs, floored - b, floored);
}

Symbol divide(NodeContext& at) {
  if (!is_integer(at[0].type())) return at[0] / at[1];
  return apply(Op::kFloorDivide, at[0] - truncated_remainder(at[0], at[1]), at[1]);
}

Symbol modulo(NodeContext& at) {
  return at.is_set("fmod") ? truncated_remainder(at[0], at[1])
                           : apply(Op::kRemainder, at[0], at[1]);
}

/// The exponent may be of another type.
Symbol power(NodeContext& at) {
  const Symbol x = at[0];
  const std::optional<double> exponent = at[1].rank() <= x.rank() ? at[1].number() : std::nullopt;
  if (exponent == 2.0) return x * x;
  // Rounding an exponent could make an odd one even, or a fraction whole.
  const Symbol narrowed = cast(at[1], x.type());
  const bool is_exact = promote_types(x.type(), at[1].type()) == x.type() ||
                        (at[1].number() && at[1].number() == narrowed.number());
  if (!is_integer(x.type()) && is_exact) return apply(Op::kPower, x, narrowed);
  const Symbol real =
      cast(apply(Op::kPower, cast(x, DataType::F64), cast(at[1], DataType::F64)), x.type());
  if (!is_integer(x.type()) || !is_integer(at[1].type())) return real;
  // Exact, apart from the reciprocals.
  const Symbol whole = cast(apply(Op::kRelu, at[1]), DataType::U64);
  return where(at[1] < 0, real, cast(apply(Op::kPower, cast(x, DataType::U64), whole), x.type()));
}

/// The bound of a Clip that gives none. It saturates to that of an integer type.
double usual_bound(const NodeContext& at) {
  const DataType type = at[0].type();
  if (type == DataType::F16) return 0x1.FFCp15;
  if (type == DataType::BFLOAT16) return 0x1.FEp127;
  return type == DataType::F32 || at.node.opset < 11 ? FLT_MAX : DBL_MAX;
}

Symbol clip_between(NodeContext& at) {
  const auto bound = [&at](const char* name, size_t input, double usual) {
    return at[input] && at.find(name) == nullptr ? at[input] : like(at[0], at.real(name, usual));
  };
  return apply(Op::kClip, at[0], bound("min", 1, -usual_bound(at)),
               bound("max", 2, usual_bound(at)));
}

Symbol is_infinite(NodeContext& at) {
  const bool up = at.is_set("detect_positive", true);
  const bool down = at.is_set("detect_negative", true);
  if (up != down) return equal(at[0], like(at[0], up ? HUGE_VAL : -HUGE_VAL));
  return apply(Op::kIsinf, at[0]) & at.emit.scalar(up ? 1 : 0, DataType::BOOL);
}

// The hyperbolic functions neither cancel near zero nor overflow before their results do.

Symbol hyperbolic_sine(NodeContext& at) {
  const Symbol t = apply(Op::kExpm1, magnitude(at[0]));
  const Symbol root = apply(Op::kExp, magnitude(at[0]) * 0.5);
  return with_sign_of(at[0], where(t < 1e17, (t + (t / (t + 1))) * 0.5, root * 0.5 * root));
}

Symbol hyperbolic_cosine(NodeContext& at) {
  const Symbol root = apply(Op::kExp, magnitude(at[0]) * 0.5);
  return (root * 0.5 * root) + (0.5 / root / root);
}

/// log(2 x) where x is so large that 1 is lost beside its square, and else `usual`.
Symbol or_log_of_twice(Symbol x, Symbol usual) {
  return where(x > 1e9, apply(Op::kLog, x) + M_LN2, usual);
}

Symbol inverse_hyperbolic_sine(NodeContext& at) {
  const Symbol x = magnitude(at[0]);
  const Symbol usual = apply(Op::kLog1p, x + (x * x / (1 + apply(Op::kSqrt, 1 + (x * x)))));
  return with_sign_of(at[0], or_log_of_twice(x, usual));
}

Symbol inverse_hyperbolic_cosine(NodeContext& at) {
  const Symbol t = at[0] - 1;
  return or_log_of_twice(at[0],
                         apply(Op::kLog1p, t + (apply(Op::kSqrt, t) * apply(Op::kSqrt, t + 2))));
}

Symbol inverse_hyperbolic_tangent(NodeContext& at) {
  return (apply(Op::kLog1p, at[0]) - apply(Op::kLog1p, -at[0])) * 0.5;
}

Symbol tangent(NodeContext& at) { return apply(Op::kSin, at[0]) / apply(Op::kCos, at[0]); }

Symbol mean_of_inputs(NodeContext& at) {
  return folded_by<Op::kAdd>(at) / static_cast<double>(at.inputs.size());
}

Symbol bit_shift(NodeContext& at) {
  return apply(at.text("direction") == "LEFT" ? Op::kLeftShift : Op::kRightShift, at[0], at[1]);
}

Symbol elu_of(Symbol x, double alpha) { return call("Elu", {x}, {{"alpha", alpha}}); }
Symbol elu(NodeContext& at) { return elu_of(at[0], at.real("alpha", 1)); }

Symbol celu(NodeContext& at) {
  const double alpha = at.real("alpha", 1);
  return apply(Op::kRelu, at[0]) +
         apply(Op::kMinimum, alpha * apply(Op::kExpm1, at[0] / alpha), like(at[0], 0));
}

Symbol selu(NodeContext& at) {
  return at.real("gamma", 1.05070102214813232421875) *
         elu_of(at[0], at.real("alpha", 1.67326319217681884765625));
}

Symbol leaky_relu(NodeContext& at) {
  return call("LeakyRelu", {at[0]}, {{"slope", at.real("alpha", 0.01F)}});
}

Symbol hard_sigmoid(NodeContext& at) {
  return clip((at[0] * at.real("alpha", 0.2F)) + at.real("beta", 0.5), 0, 1);
}

Symbol shrink(NodeContext& at) {
  const Symbol x = cast(at[0], is_integer(at[0].type()) ? DataType::F64 : at[0].type());
  const double bias = at.real("bias", 0);
  const double bound = at.real("lambd", 0.5);
  // A float64 does not hold every integer.
  const Symbol whole = whole_like(at[0], bias);
  const Symbol terms = whole ? at[0] : x;
  const Symbol shift = whole ? whole : like(x, bias);
  return cast(where(x < -bound, terms + shift, where(x > bound, terms - shift, like(terms, 0))),
              at[0].type());
}

Symbol thresholded_relu(NodeContext& at) {
  return where(at[0] > at.real("alpha", 1), at[0], like(at[0], 0));
}
Symbol prelu(NodeContext& at) { return where(at[0] < 0, at[0] * at[1], at[0]); }
Symbol softsign(NodeContext& at) { return at[0] / (1 + magnitude(at[0])); }
Symbol mish(NodeContext& at) { return at[0] * apply(Op::kTanh, apply(Op::kSoftplus, at[0])); }

Symbol swish_of(Symbol x, double alpha) {
  return x * apply(Op::kSigmoid, alpha != 1 ? x * alpha : x);
}
Symbol swish(NodeContext& at) { return swish_of(at[0], at.real("alpha", 1)); }
Symbol quick_gelu(NodeContext& at) { return swish_of(at[0], at.real("alpha", 1.702F)); }

/// Of the sum of the inputs, of which the second may be absent.
Symbol gelu_by(NodeContext& at, const std::string& approximation) {
  return call("Gelu", {at[1] ? at[0] + at[1] : at[0]}, {{"approximate", approximation}});
}
Symbol gelu(NodeContext& at) { return gelu_by(at, at.text("approximate", "none")); }
Symbol fast_gelu(NodeContext& at) { return gelu_by(at, "tanh"); }

Symbol cast_to(NodeContext& at) { return cast(at[0], at.data_type("to")); }
Symbol cast_like(NodeContext& at) { return cast(at[0], at[1].type()); }
Symbol choose(NodeContext& at) { return where(at[0], at[1], at[2]); }

}  // namespace

OnnxOps elementwise_ops() {
  constexpr unsigned kWidens = OnnxOp::kWidens;
  constexpr const char* kUnary = "X -> Y";
  constexpr const char* kBinary = "A B -> C";
  return {
      {"Abs", kUnary, "", by_op<Op::kAbs>},
      {"Acos", kUnary, "", by_op<Op::kArccos>},
      {"Acosh", kUnary, "", inverse_hyperbolic_cosine, kWidens},
      {"Add", kBinary, "", by_op<Op::kAdd>},
      {"And", kBinary, "", by_op<Op::kLogicalAnd>},
      {"Asin", kUnary, "", by_op<Op::kArcsin>},
      {"Asinh", kUnary, "", inverse_hyperbolic_sine, kWidens},
      {"Atan", kUnary, "", by_op<Op::kArctan>},
      {"Atanh", kUnary, "", inverse_hyperbolic_tangent, kWidens},
      {"BitShift", kBinary, "direction=LEFT|RIGHT", bit_shift},
      {"BitwiseAnd", kBinary, "", by_op<Op::kBitwiseAnd>},
      {"BitwiseNot", kUnary, "", by_op<Op::kInvert>},
      {"BitwiseOr", kBinary, "", by_op<Op::kBitwiseOr>},
      {"BitwiseXor", kBinary, "", by_op<Op::kBitwiseXor>},
      // The other attributes are for float8 alone.
      {"Cast", kUnary, "to:type saturate round_mode", cast_to},
      {"CastLike", "X target -> Y", "saturate round_mode", cast_like},
      {"Ceil", kUnary, "", by_op<Op::kCeil>},
      {"Celu", kUnary, "alpha", celu, kWidens},
      {"Clip", "X min? max? -> Y", "min max", clip_between},
      {"Cos", kUnary, "", by_op<Op::kCos>},
      {"Cosh", kUnary, "", hyperbolic_cosine, kWidens},
      {"Div", kBinary, "", divide},
      {"Elu", kUnary, "alpha", elu},
      {"Equal", kBinary, "", by_op<Op::kEqual>},
      {"Erf", kUnary, "", in_own_type<Op::kErf>},
      {"Exp", kUnary, "", by_op<Op::kExp>},
      {"Expm1", kUnary, "", by_op<Op::kExpm1>},
      {"Floor", kUnary, "", by_op<Op::kFloor>},
      {"Gelu", kUnary, "approximate=none|tanh", gelu},
      {"Greater", kBinary, "", by_op<Op::kGreater>},
      {"GreaterOrEqual", kBinary, "", by_op<Op::kGreaterEqual>},
      {"HardSigmoid", kUnary, "alpha beta", hard_sigmoid, kWidens},
      {"HardSwish", kUnary, "", by_op<Op::kHardSwish>},
      {"IsInf", kUnary, "detect_negative detect_positive", is_infinite},
      {"IsNaN", kUnary, "", by_op<Op::kIsnan>},
      {"LeakyRelu", kUnary, "alpha", leaky_relu},
      {"Less", kBinary, "", by_op<Op::kLess>},
      {"LessOrEqual", kBinary, "", by_op<Op::kLessEqual>},
      {"Log", kUnary, "", by_op<Op::kLog>},
      {"Log1p", kUnary, "", by_op<Op::kLog1p>},
      {"Max", "inputs* -> Y", "", folded_by<Op::kMaximum>},
      {"Mean", "inputs* -> Y", "", mean_of_inputs, kWidens},
      {"Min", "inputs* -> Y", "", folded_by<Op::kMinimum>},
      {"Mish", kUnary, "", mish, kWidens},
      {"Mod", kBinary, "fmod=0|1", modulo, kWidens},
      {"Mul", kBinary, "", by_op<Op::kMultiply>},
      {"Neg", kUnary, "", by_op<Op::kNegative>},
      {"Not", kUnary, "", by_op<Op::kLogicalNot>},
      {"Or", kBinary, "", by_op<Op::kLogicalOr>},
      {"Pow", kBinary, "", power, kWidens},
      {"PRelu", "X slope -> Y", "", prelu},
      {"Reciprocal", kUnary, "", by_op<Op::kReciprocal>},
      {"Relu", kUnary, "", by_op<Op::kRelu>},
      {"Round", kUnary, "", by_op<Op::kRint>},
      {"Selu", kUnary, "alpha gamma", selu, kWidens},
      {"Shrink", kUnary, "bias lambd", shrink, kWidens},
      {"Sigmoid", kUnary, "", by_op<Op::kSigmoid>},
      {"Sign", kUnary, "", by_op<Op::kSign>},
      {"Sin", kUnary, "", by_op<Op::kSin>},
      {"Sinh", kUnary, "", hyperbolic_sine, kWidens},
      {"Softplus", kUnary, "", by_op<Op::kSoftplus>},
      {"Softsign", kUnary, "", softsign, kWidens},
      {"Sqrt", kUnary, "", by_op<Op::kSqrt>},
      {"Sub", kBinary, "", by_op<Op::kSubtract>},
      {"Sum", "inputs* -> Y", "", folded_by<Op::kAdd>, kWidens},
      {"Swish", kUnary, "alpha", swish, kWidens},
      {"Tan", kUnary, "", tangent, kWidens},
      {"Tanh", kUnary, "", by_op<Op::kTanh>},
      {"ThresholdedRelu", kUnary, "alpha", thresholded_relu, kWidens},
      {"Where", "condition X Y -> output", "", choose},
      {"Xor", kBinary, "", by_op<Op::kLogicalXor>},
      {"com.microsoft.BiasGelu", "X bias -> Y", "", gelu, kWidens},
      {"com.microsoft.FastGelu", "X bias? -> Y", "", fast_gelu, kWidens},
      {"com.microsoft.Gelu", kUnary, "", gelu},
      {"com.microsoft.QuickGelu", kUnary, "alpha", quick_gelu, kWidens},
  };
}

}  // namespace lanewise::onnx
