#include "support/op_reference.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "support/emulator.h"

namespace lanewise::test {
namespace {

__extension__ using Integer = __int128;

[[noreturn]] void refuse(Op op) {
  throw std::invalid_argument(std::string("no reference for ") + info_of(op).name);
}

/// NaN wins, and -0 is below +0.
Number lesser(Number a, Number b) {
  return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
}
Number greater(Number a, Number b) { return -lesser(-a, -b); }

bool predicate(Op op, Number a, Number b) {
  switch (op) {
    case Op::kEqual:
      return a == b;
    case Op::kNotEqual:
      return a != b;
    case Op::kLess:
      return a < b;
    case Op::kLessEqual:
      return a <= b;
    case Op::kGreater:
      return a > b;
    case Op::kGreaterEqual:
      return a >= b;
    case Op::kIsnan:
      return std::isnan(a);
    case Op::kIsinf:
      return std::isinf(a);
    case Op::kIsfinite:
      return std::isfinite(a);
    case Op::kLogicalAnd:
      return a != 0 && b != 0;
    case Op::kLogicalOr:
      return a != 0 || b != 0;
    case Op::kLogicalXor:
      return (a != 0) != (b != 0);
    case Op::kLogicalNot:
      return a == 0;
    default:
      refuse(op);
  }
}

/// Ops that never round, and so are the same in every type.
Number unrounded(Op op, Number a, Number b, Number c) {
  switch (op) {
    case Op::kMinimum:
      return lesser(a, b);
    case Op::kMaximum:
      return greater(a, b);
    case Op::kClip:
      return lesser(greater(a, b), c);
    case Op::kRelu:
      return greater(a, 0);
    case Op::kSign:
      return a == 0 ? 0 : std::isnan(a) ? a : std::copysign(1.0L, a);
    case Op::kFloor:
      return std::floor(a);
    case Op::kCeil:
      return std::ceil(a);
    case Op::kTrunc:
      return std::trunc(a);
    case Op::kRint:
      return std::rint(a);
    case Op::kChoose:
      return a != 0 ? b : c;
    default:
      refuse(op);
  }
}

uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
  if (exponent == 0) return 1;
  return wrapping_power(base * base, exponent / 2) * (exponent % 2 == 1 ? base : 1);
}

Number on_integers(Op op, DataType type, Number a, Number b, Number c) {
  const auto whole = [](Number x) -> Integer {
    return x < 0 ? Integer{static_cast<int64_t>(x)} : Integer{static_cast<uint64_t>(x)};
  };
  const auto wrap = [type](Integer x) {
    return type == DataType::BOOL ? (x != 0 ? 1 : 0) : wrapped(static_cast<uint64_t>(x), type);
  };
  const Integer x = whole(a);
  const Integer y = whole(b);
  const auto low_x = static_cast<uint64_t>(x);
  const auto low_y = static_cast<uint64_t>(y);
  const auto remainder = [&] { return ((x % y) + y) % y; };
  const bool shifts_all_out = y < 0 || y >= 8 * Integer{data_size_from_type(type)};
  switch (op) {
    case Op::kAdd:
      return wrap(x + y);
    case Op::kSubtract:
      return wrap(x - y);
    case Op::kMultiply:
      return wrap(Integer{low_x * low_y});
    case Op::kSquare:
      return wrap(Integer{low_x * low_x});
    case Op::kPower:
      return wrap(wrapping_power(low_x, low_y));
    case Op::kFloorDivide:
      return y == 0 ? 0 : wrap((x - remainder()) / y);
    case Op::kRemainder:
      return y == 0 ? 0 : wrap(remainder());
    case Op::kReciprocal:
      return x == 0 ? 0 : wrap(1 / x);
    case Op::kNegative:
      return wrap(-x);
    case Op::kAbs:
      return wrap(x < 0 ? -x : x);
    case Op::kBitwiseAnd:
      return wrap(x & y);
    case Op::kBitwiseOr:
      return wrap(x | y);
    case Op::kBitwiseXor:
      return wrap(x ^ y);
    case Op::kInvert:
      return wrap(type == DataType::BOOL ? 1 - x : ~x);
    case Op::kLeftShift:
      return shifts_all_out ? 0 : wrap(low_x << low_y);
    case Op::kRightShift:
      return wrap(x >> (shifts_all_out ? 64 : low_y));
    // A Number rounds only what is out of range anyway.
    case Op::kAddSaturated:
      return converted(a + b, type);
    case Op::kSubtractSaturated:
      return converted(a - b, type);
    case Op::kMultiplySaturated:
      return converted(a * b, type);
    default:
      return unrounded(op, a, b, c);
  }
}

/// Python's // and %, with IEEE's results for a divisor of zero.
template <class T>
std::pair<T, T> divmod(T a, T b) {
  const T rest = std::fmod(a, b);
  if (b == 0) return {a / b, rest};
  const bool borrows = rest != 0 && (rest < 0) != (b < 0);
  const T remainder = rest == 0 ? std::copysign(T{0}, b) : borrows ? rest + b : rest;
  const T nearly = ((a - rest) / b) - (borrows ? 1 : 0);
  if (nearly == 0) return {std::copysign(T{0}, a / b), remainder};
  return {nearly - std::floor(nearly) > 0.5 ? std::ceil(nearly) : std::floor(nearly), remainder};
}

template <class T>
Number on_floats(Op op, T a, T b, T c) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return a / b;
    case Op::kFloorDivide:
      return divmod(a, b).first;
    case Op::kRemainder:
      return divmod(a, b).second;
    case Op::kNegative:
      return -a;
    case Op::kAbs:
      return std::abs(a);
    case Op::kSquare:
      return a * a;
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kReciprocal:
      return 1 / a;
    case Op::kLeakyRelu:
      return a > 0 ? a : a < 0 && b == 0 ? -b : a * b;
    default:
      return unrounded(op, a, b, c);
  }
}

/// erfc would magnify the rounding of x / sqrt(2) in the lower tail, so that takes Laplace's
/// continued fraction instead.
template <class T>
T normal_cdf(T x) {
  if (std::isnan(x) || x > -4) return std::erfc(-x / std::sqrt(T{2})) / 2;
  if (x < -40) return 0;
  T fraction = -x;
  for (int k = 60; k > 0; --k) fraction = (k / fraction) - x;
  // The square of the leading digits is exact.
  const T leading = static_cast<float>(x);
  const T decay = std::exp(-leading * leading / 2) * std::exp((leading - x) * (leading + x) / 2);
  return decay / (fraction * std::sqrt(2 * std::acos(T{-1})));
}

/// T is wider than the type under test.
template <class T>
Number maths(Op op, T x, T y) {
  const auto sigmoid = [](T t) { return 1 / (1 + std::exp(-t)); };
  // A closed gate takes an infinity to its limit.
  const auto gated = [x](T gate) { return gate == 0 ? std::copysign(T{0}, x) : x * gate; };
  switch (op) {
    case Op::kPower:
      return std::pow(x, y);
    case Op::kExp:
      return std::exp(x);
    case Op::kExp2:
      return std::exp2(x);
    case Op::kExpm1:
      return std::expm1(x);
    case Op::kLog:
      return std::log(x);
    case Op::kLog2:
      return std::log2(x);
    case Op::kLog10:
      return std::log10(x);
    case Op::kLog1p:
      return std::log1p(x);
    case Op::kSin:
      return std::sin(x);
    case Op::kCos:
      return std::cos(x);
    case Op::kArcsin:
      return std::asin(x);
    case Op::kArccos:
      return std::acos(x);
    case Op::kArctan:
      return std::atan(x);
    case Op::kArctan2:
      return std::atan2(x, y);
    case Op::kTanh:
      return std::tanh(x);
    case Op::kRsqrt:
      return 1 / std::sqrt(x);
    case Op::kErf:
      return std::erf(x);
    case Op::kNdtr:
      return normal_cdf(x);
    case Op::kSigmoid:
      return sigmoid(x);
    case Op::kElu:
      return x > 0 ? x : y * std::expm1(x);
    case Op::kSoftplus:
      return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
    case Op::kSilu:
      return gated(sigmoid(x));
    case Op::kSwish:
      return gated(sigmoid(y == 0 ? 0 : x * y));
    case Op::kHardSwish:
      return gated(std::clamp<T>(x + 3, 0, 6) / 6);
    case Op::kGelu:
      return gated(std::erfc(-x / std::sqrt(T{2})) / 2);
    case Op::kGeluTanh:
      return gated(sigmoid(std::sqrt(8 / std::acos(T{-1})) * (x + (44715 * x * x * x / 1000000))));
    default:
      refuse(op);
  }
}

/// Whether the reference for float64 must make do with a double, at the cost of an ulp.
bool lacks_long_double(Op op) {
  const auto rough = {Op::kPower,  Op::kLog,    Op::kLog2,   Op::kLog10,   Op::kLog1p,
                      Op::kArcsin, Op::kArccos, Op::kArctan, Op::kArctan2, Op::kSoftplus};
  return x87_is_rough && std::find(rough.begin(), rough.end(), op) != rough.end();
}

}  // namespace

Tolerance tolerance_of(Op op, DataType result) {
  if (info_of(op).is_exact || !is_data_type_float(result)) return {};
  const bool is_activation = op == Op::kElu || op == Op::kSoftplus || op == Op::kSilu ||
                             op == Op::kSwish || op == Op::kGelu || op == Op::kGeluTanh;
  const int ulps = is_half(result) ? 1 : op == Op::kExp || op == Op::kLog ? 2 : 4;
  const int slack = result == DataType::F64 && lacks_long_double(op) ? 1 : 0;
  return {ulps + slack, !is_activation ? 0 : result == DataType::F64 ? 0x1p-51 : 0x1p-22};
}

Number reference_op(Op op, const OpTypes& types, Number a, Number b, Number c) {
  const DataType type = types.argument;
  if (info_of(op).gives_bool()) return predicate(op, a, b) ? 1 : 0;
  if (!is_data_type_float(type)) return on_integers(op, type, a, b, c);
  const bool is_double = type == DataType::F64;
  if (info_of(op).is_exact)
    return is_double ? on_floats<double>(op, a, b, c) : on_floats<float>(op, a, b, c);
  return is_double && !lacks_long_double(op)
             ? maths<Number>(op, converted(a, type), converted(b, type))
             : maths<double>(op, a, b);
}

bool is_acceptable(Number found, Number truth, DataType type, const Tolerance& tolerance) {
  if (std::isnan(found) || std::isnan(truth)) return std::isnan(found) && std::isnan(truth);
  if (found == truth || found == converted(truth, type))
    return std::signbit(found) == std::signbit(truth) || tolerance.absolute > 0;
  if (std::isinf(truth) || (truth == 0 && tolerance.absolute == 0)) return false;
  // An infinity counts as the value after the last.
  const Number beyond = highest(type) + ulp(highest(type), type);
  const Number error = std::abs(std::clamp(found, -beyond, beyond) - truth);
  return error <= std::max(tolerance.ulps * ulp(truth, type), tolerance.absolute);
}

}  // namespace lanewise::test
