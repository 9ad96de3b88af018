// Plans of floats, against the same arithmetic done one operation at a time.

#include <cmath>
#include <list>

#include "graph/exec/plan.h"
#include "graph/passes/simplify.h"
#include "support/array.h"
#include "support/numbers.h"
#include "support/random.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using graph::Id;

/// A graph with the values of its inputs, which are dense.
class FloatGraph {
 public:
  Id input(const TensorShape& shape, DataType type, const Numbers& values) {
    arrays_.emplace_back(TensorInfo(shape, type)).assign(bytes_of(values, type));
    return graph.input(shape, type);
  }
  Id apply(const char* name, const std::vector<Id>& inputs) {
    return graph.apply(Primitive(name), inputs)[0];
  }
  Id reduce(const char* name, Id x, const PerAxis<int64_t>& axes) {
    Primitive op(name);
    return graph.apply(op.AddAttr("axis", MakeValue(axes)).AddAttr("keepdims", MakeValue(true)),
                       {x})[0];
  }

  std::vector<Numbers> run(const std::vector<Id>& outputs) {
    graph.set_outputs(outputs);
    std::vector<Strides> strides;
    std::vector<std::byte*> tensors;
    for (const Array& array : arrays_) {
      strides.push_back(array.info()->strides_in_bytes());
      tensors.push_back(reinterpret_cast<std::byte*>(array.buffer()));
    }
    const graph::Plan plan(graph::simplify(graph), strides,
                           std::vector<std::optional<Strides>>(outputs.size()));
    explanation = plan.explain();
    std::list<Array> results;
    for (const TensorInfo& info : plan.outputs())
      tensors.push_back(reinterpret_cast<std::byte*>(results.emplace_back(info).buffer()));
    const Array workspace(TensorInfo({static_cast<int64_t>(plan.workspace_bytes())}, DataType::U8));
    plan.run(tensors.data(), reinterpret_cast<std::byte*>(workspace.buffer()), default_scheduler());
    std::vector<Numbers> numbers;
    for (const Array& result : results)
      numbers.push_back(numbers_of(result.elements(), result.info()->data_type()));
    return numbers;
  }

  size_t count_in_explanation(const std::string& word) const {
    size_t count = 0;
    for (size_t at = 0; (at = explanation.find(word, at)) != std::string::npos; ++at) ++count;
    return count;
  }

  graph::Graph graph;
  std::string explanation;

 private:
  std::list<Array> arrays_;
};

Numbers rounded(const Numbers& values, DataType type) {
  return numbers_of(bytes_of(values, type), type);
}

Numbers uniform(Random& random, size_t count, double low, double high, DataType type) {
  Numbers values(count);
  for (Number& value : values) value = random.real(low, high);
  return rounded(values, type);
}

TEST_CASE("a plan rounds a half type after each operator") {
  on_each_isa([] {
    FloatGraph overflow;
    const Id x = overflow.input({2}, DataType::F16, {400, 3});
    CHECK(overflow.run({overflow.apply("Isinf", {overflow.apply("Multiply", {x, x})})})[0] ==
          Numbers{1, 0});

    for (const DataType type : {DataType::F16, DataType::BFLOAT16}) {
      Random random(1);
      const Numbers a = uniform(random, 500, -9, 9, type);
      const Numbers b = uniform(random, 500, 1, 9, type);
      FloatGraph model;
      const Id first = model.input({500}, type, a);
      const Id second = model.input({500}, type, b);
      const Id sum = model.apply("Add", {model.apply("Multiply", {first, second}), first});
      const Id result = model.apply("Floor", {model.apply("Divide", {sum, second})});
      Numbers expected;
      const auto round = [type](Number value) { return rounded({value}, type)[0]; };
      for (size_t i = 0; i < a.size(); ++i)
        expected.push_back(std::floor(round(round(round(a[i] * b[i]) + a[i]) / b[i])));
      CHECK(model.run({result})[0] == expected);
    }
  });
}

TEST_CASE("a fused variance loses nothing to a large mean") {
  const auto check = [](int64_t rows, int64_t cols, int64_t axis, double offset, double width) {
    Random random(2);
    const Numbers values = uniform(random, rows * cols, offset, offset + width, DataType::F32);
    FloatGraph model;
    const Id x = model.apply("Negative", {model.input({rows, cols}, DataType::F32, values)});
    const Numbers found = model.run({model.reduce("Std", x, {axis})})[0];
    const int64_t count = axis == 0 ? rows : cols;
    for (size_t group = 0; group < found.size(); ++group) {
      const auto at = [&](int64_t i) {
        return values[axis == 0 ? (i * cols) + group : (group * cols) + i] - values[0];
      };
      Number mean = 0;
      Number squares = 0;
      for (int64_t i = 0; i < count; ++i) mean += at(i) / count;
      for (int64_t i = 0; i < count; ++i) squares += (at(i) - mean) * (at(i) - mean);
      const Number expected = std::sqrt(squares / count);
      CHECK(std::abs(found[group] - expected) <= 1e-7 * expected);
    }
  };
  on_each_isa([&] {
    for (const int64_t count : {3000, 70001}) {
      for (const double offset : {0.1, 1e6}) {
        check(2, count, 1, offset, offset < 1 ? 0 : 1);
        check(count, 3, 0, offset, offset < 1 ? 0 : 1);
      }
    }
  });
}

TEST_CASE("a long loop over several variables computes each product once, in one pass") {
  constexpr int64_t kCount = 20011;
  constexpr size_t kSteps = 50;
  Random random(3);
  const Numbers start = uniform(random, kCount, -0.5, 0.2, DataType::F64);
  std::vector<Numbers> expected(3);
  for (const Number number : start) {
    const auto c = static_cast<double>(number);
    double x = c;
    double y = c;
    double total = c;
    for (size_t step = 0; step < kSteps; ++step) {
      // Volatile, so that no product is fused with a sum.
      const volatile double products[] = {x * x, y * y, x * y};
      x = products[0] - products[1] + c;
      y = products[2] + c;
      total += products[0];
    }
    expected[0].push_back(x);
    expected[1].push_back(y);
    expected[2].push_back(total);
  }
  on_each_isa([&] {
    FloatGraph model;
    const Id c = model.input({kCount}, DataType::F64, start);
    Id x = c;
    Id y = c;
    Id total = c;
    for (size_t step = 0; step < kSteps; ++step) {
      const Id square = model.apply("Multiply", {x, x});
      const Id difference = model.apply("Subtract", {square, model.apply("Multiply", {y, y})});
      y = model.apply("Add", {model.apply("Multiply", {x, y}), c});
      x = model.apply("Add", {difference, c});
      total = model.graph.update(total, model.apply("Add", {total, square}), {{kCount}, {1}, 0});
    }
    CHECK((model.run({x, y, total}) == expected));
    // The three products of the first step are equal.
    CHECK(model.count_in_explanation("multiply") == (3 * kSteps) - 2);
    CHECK(model.count_in_explanation("1 pass, no temporaries") == 1);
  });
}

TEST_CASE("scalars that arrive at run time, and sums of them, take no step of their own") {
  constexpr int64_t kCount = 50000;
  Random random(4);
  const Numbers values = uniform(random, kCount, -1, 1, DataType::F64);
  on_each_isa([&] {
    FloatGraph model;
    Id y = model.input({kCount}, DataType::F64, values);
    Numbers expected = values;
    for (int k = 1; k <= 12; ++k) {
      const Id divisor = model.apply("Add", {model.input({}, DataType::F64, {Number(k)}),
                                             model.input({}, DataType::F32, {0.5})});
      y = model.apply("Divide", {y, divisor});
      for (Number& each : expected) each = static_cast<double>(each) / (k + 0.5);
    }
    CHECK((model.run({y})[0] == expected));
    CHECK(model.count_in_explanation(" <- ") == 1);
  });
}

TEST_CASE("a layer norm that is written out takes its epsilon at run time") {
  constexpr int64_t kLength = 512;
  Numbers values;
  for (int64_t i = 0; i < 3 * kLength; ++i) values.push_back(i % 2 == 0 ? 7 : 1);
  on_each_isa([&] {
    FloatGraph model;
    const Id x = model.input({3, kLength}, DataType::F32, values);
    const Id epsilon = model.input({}, DataType::F32, {7});
    const Id root =
        model.apply("Sqrt", {model.apply("Add", {model.reduce("Var", x, {1}), epsilon})});
    const Id deviations = model.apply("Subtract", {x, model.reduce("Mean", x, {1})});
    const Numbers found = model.run({model.apply("Divide", {deviations, root})})[0];
    Numbers expected;
    for (const Number value : values) expected.push_back((value - 4) / 4);
    CHECK((found == expected));
    CHECK(model.count_in_explanation("standardize") == 1);
  });
}

TEST_CASE("a short reduction that is unrolled treats zeros as the kernel does") {
  constexpr int64_t kRows = 100;
  on_each_isa([] {
    FloatGraph model;
    const Id ones = model.input({kRows, 1, 2}, DataType::F32, Numbers(2 * kRows, 1));
    Numbers zeros;
    for (int64_t i = 0; i < kRows; ++i)
      zeros.insert(zeros.end(), {i % 4 < 2 ? -0.0 : 0.0, i % 2 == 0 ? -0.0 : 0.0});
    const Id x = model.apply("Multiply", {ones, model.input({kRows, 2}, DataType::F32, zeros)});
    const std::vector<Numbers> found = model.run(
        {model.reduce("Sum", x, {2}), model.reduce("Max", x, {2}), model.reduce("Min", x, {2})});
    CHECK(model.count_in_explanation("rows") == 0);
    for (size_t i = 0; i < 4; ++i) {
      CHECK(!std::signbit(found[0][i]));
      CHECK(std::signbit(found[1][i]) == (i == 0));
      CHECK(std::signbit(found[2][i]) == (i != 3));
    }
  });
}

TEST_CASE("primitives that only move elements become part of the loops around them") {
  FloatGraph model;
  const auto apply = [&](const Primitive& op, const std::vector<Id>& inputs) {
    return model.graph.apply(op, inputs);
  };
  const Id x = model.apply("Square", {model.input({5}, DataType::F32, {1, 2, 3, 4, 5})});
  const auto parts = apply(Primitive("Split", {{"sizes", {2, 3}}}), {x});
  const auto swapped = apply(Primitive("Concat"), {parts[1], parts[0]});
  const Primitive pad("Pad", {{"before", 2}, {"after", 0}, {"mode", "reflect"}});
  const Primitive backward("Slice", {{"starts", -1}, {"ends", -9}, {"steps", -2}});
  const auto picked = apply(backward, apply(pad, swapped));
  const Id y = model.apply("Sqrt", apply(Primitive("Tile", {{"repeats", 2}}), picked));
  CHECK(model.run({y})[0] == Numbers{2, 5, 3, 5, 2, 5, 3, 5});
  CHECK(model.count_in_explanation("whole tensors") == 0);
}

TEST_CASE("a search's result is in C order, and a sum's follows its input") {
  FloatGraph model;
  const Id x = model.graph.input({4, 5, 6}, DataType::F64);
  model.graph.set_outputs({model.reduce("Argmax", x, {0}), model.reduce("Sum", x, {0})});
  const graph::Plan plan(model.graph, {{8, 32, 160}}, {std::nullopt, std::nullopt});
  CHECK(plan.outputs()[0].strides_in_bytes()[1] == 48);
  CHECK(plan.outputs()[1].strides_in_bytes()[1] == 8);
}

}  // namespace
}  // namespace lanewise::test
