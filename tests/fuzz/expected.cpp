// Operators that compute each element on its own.

#include "expected.h"

#include <algorithm>

#include "support/op_reference.h"
#include "support/reference.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

using test::converted;

Range range_of(Op op, const OpTypes& types, Number a, Number b = 0, Number c = 0) {
  const Number truth = test::reference_op(op, types, a, b, c);
  const test::Tolerance bound = test::tolerance_of(op, types.result);
  if (bound.ulps == 0) return Range::exactly(truth);
  return Range::around(truth,
                       std::max(bound.ulps * test::ulp(truth, types.result), bound.absolute));
}

Expected elementwise(const Question& question, Op op) {
  const TensorShape shape = question.broadcast_shape();
  DataType given[] = {DataType::F64, DataType::F64, DataType::F64};
  std::vector<Numbers> operands;
  for (size_t i = 0; i < question.inputs.size(); ++i) {
    given[i] = question.type(i);
    operands.push_back(question.broadcast(i, shape));
  }
  const size_t count = operands[0].size();
  const Call& call = question.call;
  const double parameter = op == Op::kElu ? call.real("alpha", 1) : call.real("slope", 0.01);
  operands.resize(kMaxArity,
                  Numbers(count, info_of(op).rule == TypeRule::kActivation ? parameter : 0));
  OpTypes types{};
  resolve_types(op, given, types).throw_if_error();
  if (call.flag("saturate")) op = saturating(op, types.argument);
  if (const Value* how = call.find("approximate"); how != nullptr && how->as_string() == "tanh") {
    op = Op::kGeluTanh;
  }

  Expected expected{shape, {}};
  if (op == Op::kPower && is_integer(types.argument)) {
    expected.is_refused =
        std::any_of(operands[1].begin(), operands[1].end(), [](Number x) { return x < 0; });
  }
  const bool keeps_values =
      info_of(op).gives_bool() && is_integer(given[0]) && is_integer(given[1]);
  for (size_t i = 0; i < count; ++i) {
    const auto operand = [&](size_t k) {
      return keeps_values ? operands[k][i]
                          : converted(operands[k][i], compute_type_for(types.argument));
    };
    expected.ranges.push_back(range_of(op, types, operand(0), operand(1), operand(2)));
  }
  return expected;
}

Number code_for(Number x, const ITensorInfo& codes, size_t channel) {
  const QuantizationInfo& quantization = codes.quantization_info();
  const float steps = std::rint(static_cast<float>(x) / quantization.scale()[channel]);
  return converted((std::isnan(steps) ? 0.0L : steps) + quantization.offset()[channel],
                   codes.data_type());
}

Expected conversion(const Question& question) {
  const ITensorInfo& from = *question.inputs[0]->info();
  const ITensorInfo& to = question.outputs[0];
  const bool quantizes = question.name() == "Quantize";
  const std::vector<int64_t> channels = channels_of(quantizes ? to : from);
  const auto policy =
      question.call.flag("saturate") ? ConvertPolicy::SATURATE : ConvertPolicy::WRAP;
  Expected expected{from.tensor_shape(), {}};
  for (Number x : question.numbers(0)) {
    const size_t channel = channels[expected.ranges.size()];
    if (quantizes) {
      x = code_for(x, to, channel);
    } else if (question.name() == "Dequantize") {
      const QuantizationInfo& quantization = from.quantization_info();
      x = static_cast<float>(x - quantization.offset()[channel]) * quantization.scale()[channel];
    } else {
      x = test::reference_cast(x, from.data_type(), to.data_type(), policy);
    }
    expected.ranges.push_back(Range::exactly(x));
  }
  return expected;
}

Range activated(Number x, const ActivationLayerInfo& activation, DataType type) {
  using Function = ActivationLayerInfo::ActivationFunction;
  const auto apply = [type](Op op, Number first, Number second = 0, Number third = 0) {
    return range_of(op, {type, type}, first, second, third);
  };
  const Number a = converted(activation.a(), type);
  const Number b = converted(activation.b(), type);
  // A factor of zero gives the limit at infinity too.
  const auto times = [&](Number factor) {
    const bool is_limit = factor == 0 && std::isinf(x);
    return apply(Op::kMultiply, is_limit ? std::copysign(Number{1}, x) : x, factor).low;
  };
  switch (activation.activation()) {
    case Function::IDENTITY:
      return Range::exactly(x);
    case Function::RELU:
      return apply(Op::kRelu, x);
    case Function::BOUNDED_RELU:
      return apply(Op::kClip, x, 0, a);
    case Function::LU_BOUNDED_RELU:
      return apply(Op::kClip, x, b, a);
    case Function::LEAKY_RELU:
      return apply(Op::kLeakyRelu, x, a);
    case Function::LINEAR:
      return apply(Op::kAdd, times(a), b);
    case Function::ABS:
      return apply(Op::kAbs, x);
    case Function::SQUARE:
      return apply(Op::kSquare, x);
    case Function::SQRT:
      return apply(Op::kSqrt, x);
    case Function::LOGISTIC:
      return apply(Op::kSigmoid, x);
    case Function::SOFT_RELU:
      return apply(Op::kSoftplus, x);
    case Function::ELU:
      return apply(Op::kElu, x, a);
    case Function::SWISH:
      return apply(Op::kSwish, x, a);
    case Function::HARD_SWISH:
      return apply(Op::kHardSwish, x);
    case Function::GELU:
      return apply(Op::kGelu, x);
    case Function::TANH:
      break;
  }
  const Number tanh = std::tanh(times(b));
  return Range::around(a * tanh, 4 * test::ulp(tanh, type) * std::abs(a));
}

std::vector<Expected> add_mul_add(const Question& question) {
  const TensorShape& shape = question.shape(0);
  const int64_t given = question.call.integers("axis").value_or(std::vector<int64_t>{-1})[0];
  const size_t axis = axis_from(given, shape.size());
  require(question.shape(1) == shape && question.shape(2) == TensorShape{shape[axis]} &&
              question.shape(3) == question.shape(2),
          "add_mul_add took shapes that disagree");
  const auto& in = question.inputs;
  const test::AddMulAddValues values =
      test::reference_add_mul_add(*in[0], *in[1], *in[2], *in[3], {}, static_cast<int>(axis));
  const DataType type = question.type(0) == DataType::F64 ? DataType::F64 : DataType::F32;

  std::vector<Expected> outputs;
  for (const TensorInfo& info : question.outputs) {
    const bool is_sum = !outputs.empty();
    const ActivationLayerInfo activation =
        is_sum ? ActivationLayerInfo() : question.call.activation();
    Expected& expected = outputs.emplace_back(Expected{shape, {}});
    for (const double x : is_sum ? values.sum : values.result) {
      const Range real = activated(x, activation, type);
      const auto stored = [&](Number end) {
        return is_data_type_quantized(info.data_type()) ? code_for(end, info, 0)
                                                        : converted(end, type);
      };
      expected.ranges.push_back({stored(real.low), stored(real.high)});
    }
  }
  return outputs;
}

}  // namespace

bool Range::holds(Number found, DataType type) const {
  if (low == -INFINITY && high == INFINITY) return true;
  if (std::isnan(found) || std::isnan(low)) return std::isnan(found) && std::isnan(low);
  if (low == 0 && high == 0 && std::signbit(low) == std::signbit(high) &&
      is_data_type_float(type)) {
    return found == 0 && std::signbit(found) == std::signbit(low);
  }
  return converted(low, type) <= found && found <= converted(high, type);
}

Numbers Question::numbers(size_t input) const {
  Numbers result = test::numbers_of(inputs[input]->elements(), type(input));
  if (type(input) != DataType::BOOL) return result;
  for (Number& x : result) x = x != 0 ? 1 : 0;
  return result;
}

Numbers Question::broadcast(size_t input, const TensorShape& shape) const {
  const Numbers own = numbers(input);
  Numbers result;
  for (const int64_t i : test::broadcast_indices(*inputs[input], shape))
    result.push_back(own.at(i));
  return result;
}

TensorShape Question::broadcast_shape() const {
  std::vector<int64_t> inner_first;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const TensorShape& own = shape(input);
    inner_first.resize(std::max(inner_first.size(), own.size()), 1);
    for (size_t i = 0; i < own.size(); ++i) {
      const int64_t extent = own[own.size() - 1 - i];
      if (inner_first[i] == 1) inner_first[i] = extent;
      require(extent == 1 || extent == inner_first[i], "took shapes that do not broadcast");
    }
  }
  std::reverse(inner_first.begin(), inner_first.end());
  return {inner_first.data(), inner_first.size()};
}

size_t axis_from(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(-count <= axis && axis < count, "took axis ", axis, " of rank ", rank);
  return (axis + count) % count;
}

std::vector<int64_t> channels_of(const ITensorInfo& codes) {
  const auto axis = codes.quantization_info().axis();
  if (!axis) return std::vector<int64_t>(codes.num_elements());
  return test::indices_along(codes.tensor_shape(), *axis);
}

std::vector<Expected> expected_of(const Question& question) {
  const std::string& name = question.name();
  if (const auto op = elementwise_op_named(name)) return {elementwise(question, *op)};
  if (name == "Astype" || name == "Quantize" || name == "Dequantize") return {conversion(question)};
  if (name == "AddMulAdd") return add_mul_add(question);
  if (const auto moved = expected_of_move(question)) return {*moved};
  if (const auto grouped = expected_of_group(question)) return {*grouped};
  if (auto parts = expected_of_structure(question); !parts.empty()) return parts;
  if (auto parts = expected_of_product(question); !parts.empty()) return parts;
  fail("no reference for ", name);
}

}  // namespace lanewise::fuzz
