// NEActivationLayer, NEArithmeticAddition, NESoftmaxLayer and NEPrimitive.

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/allocations.h"
#include "support/numbers.h"
#include "support/primitives.h"
#include "support/reference.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using primitive_tests::elements_of;
using primitive_tests::floats;
using Floats = std::vector<float>;

constexpr DataType kRealTypes[] = {DataType::F32,     DataType::F64,
                                   DataType::F16,     DataType::BFLOAT16,
                                   DataType::QASYMM8, DataType::QASYMM16_SIGNED};
constexpr auto kSaturate = ConvertPolicy::SATURATE;

/// In Fortran order, so that no function gets by on dense rows.
TensorInfo columns(int64_t rows, int64_t cols, DataType type, float scale) {
  const auto size = static_cast<int64_t>(data_size_from_type(type));
  const QuantizationInfo quantization(scale, 100);
  return {{rows, cols},
          type,
          {size, rows * size},
          is_data_type_quantized(type) ? quantization : QuantizationInfo()};
}

/// Fills it with values from -5 to 5, and returns them as it holds them.
Values fill(Array& array) {
  Values values(array.info()->num_elements());
  for (size_t i = 0; i < values.size(); ++i) values[i] = 5 * std::sin(static_cast<double>(i * i));
  array.assign(encode(*array.info(), values));
  return values_of(array);
}

/// Within one rounding to the output's type, after arithmetic that is off by `slack` units.
void check_close(const Array& out, const Values& expected, double slack) {
  const ITensorInfo& info = *out.info();
  const DataType type = info.data_type();
  Array rounded(info);
  rounded.assign(encode(info, expected));
  const Values wanted = values_of(rounded);
  const Values got = values_of(out);
  size_t wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const Number step = is_data_type_quantized(type) ? info.quantization_info().scale()[0] * 1.01
                                                     : ulp(wanted[i], type);
    const Number error = slack * ulp(wanted[i], type == DataType::F64 ? type : DataType::F32);
    const bool both_nan = std::isnan(got[i]) && std::isnan(wanted[i]);
    if (!both_nan && !(std::abs(got[i] - wanted[i]) <= step + error)) ++wrong;
  }
  CHECK(wrong == 0);
}

TEST_CASE("NEActivationLayer computes each kind of activation, also in place") {
  const std::pair<ActivationLayerInfo, double (*)(double)> cases[] = {
      {{}, [](double x) { return x; }},
      {Activation::RELU, [](double x) { return std::max(x, 0.0); }},
      {{Activation::LU_BOUNDED_RELU, 2, -1}, [](double x) { return std::clamp(x, -1.0, 2.0); }},
      {{Activation::LEAKY_RELU, 0.25}, [](double x) { return x > 0 ? x : x / 4; }},
      {Activation::LOGISTIC, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {{Activation::TANH, 2, 0.5}, [](double x) { return 2 * std::tanh(x / 2); }},
      {Activation::ELU, [](double x) { return x > 0 ? x : std::expm1(x); }},
  };
  on_each_isa([&] {
    for (const DataType type : kRealTypes) {
      for (const auto& [activation, reference] : cases) {
        Array x(columns(3, 37, type, 0.0625F));
        Array out(TensorInfo({3, 37}, type, columns(1, 1, type, 0.03125F).quantization_info()));
        Values expected = fill(x);
        std::transform(expected.begin(), expected.end(), expected.begin(), reference);
        for (Array* target : {&out, static_cast<Array*>(nullptr)}) {
          NEActivationLayer layer;
          layer.configure(&x, target, activation);
          layer.run();
          check_close(target != nullptr ? out : x, expected, 8);
        }
      }
    }
  });
}

TEST_CASE("a factor that rounds to zero takes infinity to a limit, as zero does") {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto activated = [](const ActivationLayerInfo& activation) {
    Tensor x = floats({2}, {-kInfinity, kInfinity});
    NEActivationLayer layer;
    layer.configure(&x, nullptr, activation);
    layer.run();
    return elements_of(x);
  };
  on_each_isa([&] {
    CHECK(activated({Activation::TANH, 2, 1e-50}) == Floats{0, 0});
    CHECK(activated({Activation::LINEAR, 1e-50, 3}) == Floats{3, 3});
    CHECK(activated({Activation::LEAKY_RELU, 1e-50}) == Floats{0, kInfinity});
  });
}

TEST_CASE("NEArithmeticAddition broadcasts, and rounds once after its activation") {
  on_each_isa([] {
    for (const DataType type : kRealTypes) {
      Array x(columns(3, 37, type, 0.0625F));
      Array row(columns(1, 37, type, 0.125F));
      Array out(columns(3, 37, type, 0.03125F));
      Values expected = fill(x);
      const Values added = fill(row);
      for (size_t i = 0; i < expected.size(); ++i)
        expected[i] = std::clamp(expected[i] + added[i % 37], 0.0, 6.0);
      NEArithmeticAddition add;
      add.configure(&x, &row, &out, ConvertPolicy::WRAP, Activation::BOUNDED_RELU);
      add.run();
      CHECK(out.elements() == encode(*out.info(), expected));
    }
  });
}

TEST_CASE("NEArithmeticAddition wraps or saturates integers") {
  const int8_t values[] = {100, -100, 3};
  const Tensor x = Tensor::wrap(values, {3});
  const auto doubled = [&](ConvertPolicy policy) {
    Tensor out;
    NEArithmeticAddition add;
    add.configure(&x, &x, &out, policy);
    out.allocate();
    add.run();
    return elements_of<int8_t>(out);
  };
  CHECK(doubled(ConvertPolicy::WRAP) == std::vector<int8_t>{-56, 56, 6});
  CHECK(doubled(kSaturate) == std::vector<int8_t>{127, -128, 6});
}

Values softmax_of(Values values, size_t rows, double beta, int axis) {
  const size_t cols = values.size() / rows;
  const auto group = [&](size_t i) { return axis == 0 ? i % cols : i / cols; };
  Numbers totals(std::max(rows, cols));
  for (size_t i = 0; i < values.size(); ++i)
    totals[group(i)] += values[i] = std::exp(beta * values[i]);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(values[i] / totals[group(i)]);
  return values;
}

TEST_CASE("NESoftmaxLayer takes a beta and an axis, for floats and codes") {
  on_each_isa([] {
    for (const DataType type : kRealTypes) {
      for (const auto& [beta, axis] : {std::pair{1.0F, -1}, {1.7F, -1}, {-0.5F, 0}}) {
        Array x(columns(3, 37, type, 0.0625F));
        Array out(columns(3, 37, type, 1.0F / 128));
        const Values expected = softmax_of(fill(x), 3, beta, axis);
        NESoftmaxLayer softmax;
        softmax.configure(&x, &out, beta, axis);
        NESoftmaxLayer moved = std::move(softmax);
        moved.run();
        check_close(out, expected, 64);
      }
    }
  });
}

TEST_CASE("a quantized softmax spans its codes unless it is given a scale") {
  const int8_t codes[] = {7, 7, 7, 7};
  const Tensor x = Tensor::wrap(codes, {{4}, DataType::QASYMM8_SIGNED, QuantizationInfo(0.1F)});
  Tensor out;
  NESoftmaxLayer softmax;
  softmax.configure(&x, &out);
  out.allocate();
  softmax.run();
  CHECK(out.info()->quantization_info() == QuantizationInfo(1.0F / 256, -128));
  CHECK(elements_of<int8_t>(out) == std::vector<int8_t>(4, -64));
}

TEST_CASE("the layers refuse what they cannot compute, and leave the output alone") {
  const TensorInfo reals({2, 3}, DataType::F32);
  const TensorInfo integers({2, 3}, DataType::S32);
  const TensorInfo codes({2, 3}, DataType::QASYMM8, QuantizationInfo(1));
  const TensorInfo channels({2, 3}, DataType::QASYMM8, QuantizationInfo({1, 2}, {0, 0}, 0));
  const TensorInfo other({3, 2}, DataType::F32);
  const TensorInfo blank;
  constexpr auto kType = ErrorCode::INVALID_TYPE;
  constexpr auto kValue = ErrorCode::INVALID_VALUE;
  const ActivationLayerInfo inverted(Activation::LU_BOUNDED_RELU, 0, 1);
  const auto activate = NEActivationLayer::validate;
  const auto add = NEArithmeticAddition::validate;
  const auto softmax = NESoftmaxLayer::validate;

  CHECK(activate(&codes, nullptr, Activation::GELU));
  check_failure(activate(nullptr, nullptr, {}), kValue, "got null");
  check_failure(activate(&integers, &blank, Activation::RELU), kType, "float or quantized");
  check_failure(activate(&reals, &other, {}), kValue, "of shape (2, 3)");
  check_failure(activate(&reals, &blank, inverted), kValue, "lower bound");
  check_failure(activate(&channels, &codes, {}), kValue, "per tensor");
  check_failure(activate(&codes, &blank, {}), kValue, "out");
  check_failure(add(&reals, &integers, &blank, kSaturate, {}), kType, "x2 of type float32");
  check_failure(add(&reals, &other, &blank, kSaturate, {}), kValue, "(3, 2)");
  check_failure(add(&reals, &reals, nullptr, kSaturate, {}), kValue, "got null");
  check_failure(add(&integers, &integers, &blank, kSaturate, Activation::RELU), kType, "float or");
  check_failure(softmax(&integers, &blank, 1, -1), kType, "float or quantized");
  check_failure(softmax(&reals, &other, 1, -1), kValue, "of shape (2, 3)");
  check_failure(softmax(&codes, &channels, 1, -1), kValue, "per tensor");
  check_failure(softmax(&reals, &blank, std::numeric_limits<float>::infinity(), -1), kValue,
                "beta");
  CHECK(!softmax(&reals, &blank, 1, 2));

  Tensor x(reals);
  Tensor out;
  CHECK(!thrown_by([&] { NEActivationLayer().configure(&x, &out, inverted); }));
  CHECK(!thrown_by([&] { NESoftmaxLayer().configure(&x, &out, 1, 2); }));
  CHECK(!out.info()->is_initialized());
  check_failure(thrown_by([] { NESoftmaxLayer().run(); }), ErrorCode::RUNTIME_ERROR, "configured");
  check_failure(thrown_by([] { NEPrimitive().run(); }), ErrorCode::RUNTIME_ERROR, "configured");
}

TEST_CASE("NEPrimitive is configured before its tensors have memory, and follows their values") {
  Tensor x(TensorInfo({2, 2}, DataType::F32));
  Tensor out;
  NEPrimitive sums;
  sums.configure(Primitive("Sum", {{"axis", 0}}), {&x}, {&out});
  CHECK(out.info()->tensor_shape() == TensorShape{2});
  check_failure(thrown_by([&] { sums.run(); }), ErrorCode::INVALID_VALUE, "allocated");

  out.allocate();
  x = floats({2, 2}, {1, 2, 3, 4});
  sums.run();
  CHECK(elements_of(out) == Floats{4, 6});
  x.data<float>()[3] = 10;
  CHECK(allocations_during([&] { sums.run(); }) == 0);
  CHECK(elements_of(out) == Floats{4, 12});
}

TEST_CASE("NEPrimitive needs an initialised output where the shape depends on values") {
  const int64_t extents[] = {1, 4};
  const Tensor shape = Tensor::wrap(extents, {2});
  const Tensor x = floats({2, 2}, {1, 2, 3, 4});
  const auto reshape_into = [&](Tensor& out) {
    return thrown_by([&] {
      NEPrimitive reshape;
      reshape.configure(Primitive("Reshape"), {&x, &shape}, {&out});
      out.allocate();
      reshape.run();
    });
  };
  Tensor blank;
  Tensor wrong(TensorInfo({4, 1}, DataType::F32));
  Tensor right(TensorInfo({1, 4}, DataType::F32));
  check_failure(reshape_into(blank), ErrorCode::INVALID_VALUE, "depends on values");
  check_failure(reshape_into(wrong), ErrorCode::INVALID_VALUE, "(1, 4)");
  CHECK(reshape_into(right));
  CHECK(elements_of(right) == Floats{1, 2, 3, 4});
}

TEST_CASE("NEPrimitive::validate names the cause") {
  const TensorInfo x({2, 3}, DataType::F32);
  const TensorInfo doubles({2, 3}, DataType::F64);
  const TensorInfo overlapping({2, 3}, DataType::F32, {0, 4});
  const TensorInfo blank;
  const Primitive relu("Relu");
  constexpr auto kValue = ErrorCode::INVALID_VALUE;
  CHECK(NEPrimitive::validate(relu, {&x}, {&blank}));
  check_failure(NEPrimitive::validate(Primitive("Missing"), {&x}, {&x}), kValue, "registered");
  check_failure(NEPrimitive::validate(relu, {nullptr}, {&x}), kValue, "input 0, got null");
  check_failure(NEPrimitive::validate(relu, {&x}, {nullptr}), kValue, "output 0, got null");
  check_failure(NEPrimitive::validate(relu, {&x}, {}), kValue, "1 output(s), got 0");
  check_failure(NEPrimitive::validate(relu, {&x}, {&overlapping}), kValue, "overlap itself");
  check_failure(NEPrimitive::validate(relu, {&x}, {&doubles}), ErrorCode::INVALID_TYPE, "float32");
}

}  // namespace
}  // namespace lanewise::test
