#include <algorithm>
#include <optional>

#include "support/primitives.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using primitive_tests::elements_of;
using primitive_tests::floats;
using primitive_tests::kUnknown;
using primitive_tests::tensor_of;
using Floats = std::vector<float>;

/// Keeps the elements above zero, so its shape depends on data.
struct AboveZero : Kernel {
  static Floats of(const ITensor& x) {
    Floats kept = elements_of(x);
    kept.erase(std::remove_if(kept.begin(), kept.end(), [](float v) { return v <= 0; }),
               kept.end());
    return kept;
  }
  Status Execute() override {
    const Floats kept = of(*inputs()[0]);
    std::copy(kept.begin(), kept.end(), reinterpret_cast<float*>(outputs()[0]->buffer()));
    return {};
  }
};

struct AboveZeroRule : KernelInterface {
  using KernelInterface::Infer;
  Status Infer(std::vector<TensorDesc>* inputs, std::vector<TensorDesc>* outputs,
               const Primitive* /*primitive*/) override {
    const ITensor* x = inputs->at(0).value;
    outputs->push_back({{x != nullptr ? static_cast<int64_t>(AboveZero::of(*x).size()) : kUnknown},
                        DataType::F32});
    return {};
  }
};

TEST_CASE("a built model fuses its steps, for any shape") {
  std::optional<Model> model;
  {
    ModelBuilder b;
    const ModelValue image = b.input("image", {kUnknown, 2}, DataType::U8);
    const ModelValue scaled = (b.cast(image, DataType::F32) / 4 - b.constant({1.F, 2.F})) * 2.0;
    CHECK(scaled.desc() == TensorDesc({kUnknown, 2}, DataType::F32));
    model = b.build({b.apply(Primitive("Transpose"), {scaled})});
  }
  CHECK(model->outputs()[0].name == "output0");
  CHECK(model->outputs()[0].desc == TensorDesc({2, kUnknown}, DataType::F32));
  const uint8_t pixels[] = {0, 4, 8, 12, 16, 255};
  on_each_isa([&] {
    for (const int64_t rows : {3, 1}) {
      const Tensor image = Tensor::wrap(pixels, {rows, 2});
      const Floats expected = rows == 3 ? Floats{-2, 2, 6, -2, 2, 123.5} : Floats{-2, -2};
      CHECK(elements_of(model->run({{"image", &image}})[0]) == expected);
      CHECK(model->profile({{"image", &image}}).size() == 1);
    }
  });
}

TEST_CASE("a builder's numbers are weak") {
  ModelBuilder b;
  const ModelValue x = b.input("x", {2}, DataType::U8);
  CHECK((x * 0.5).desc().data_type == DataType::F64);
  CHECK_THROWS_AS(x + 256, Error);
  const Tensor fed = tensor_of<uint8_t>({2}, DataType::U8, {1, 250});
  CHECK(elements_of<uint8_t>(b.build({10 + x}).run({{"x", &fed}})[0]) ==
        std::vector<uint8_t>{11, 4});
}

TEST_CASE("a builder copies its constants, and shares them among its models") {
  constexpr int64_t kWidth = 130;
  Floats weights(kWidth * kWidth, 2);
  ModelBuilder b;
  const ModelValue w = b.constant(Tensor::wrap(weights.data(), {kWidth, kWidth}));
  std::fill(weights.begin(), weights.end(), 1.F);
  const Tensor row = Tensor::wrap(weights.data(), {1, kWidth});
  const ModelValue y =
      b.apply(Primitive("MatMul"), {b.input("x", {kUnknown, kWidth}, DataType::F32), w});
  CHECK(elements_of(b.build({y}).run({{"x", &row}})[0]) == Floats(kWidth, 2 * kWidth));
  const std::vector<Tensor> results = b.build({-y, w + 1}).run({{"x", &row}});
  CHECK(elements_of(results[0]) == Floats(kWidth, -2 * kWidth));
  CHECK(elements_of(results[1]) == Floats(weights.size(), 3));
}

TEST_CASE("a builder takes several outputs, and shapes that depend on data") {
  register_op(define_op<AboveZeroRule, AboveZero>("tests", "AboveZero"), /*replace=*/true);
  ModelBuilder b;
  const ModelValue kept =
      b.apply(Primitive("AboveZero"), {-b.input("x", {kUnknown}, DataType::F32)});
  Primitive top("TopK");
  top.AddAttr("k", MakeValue(1));
  const std::vector<ModelValue> best = b.apply_all(top, {kept});
  top.AddAttr("k", MakeValue(2));
  const Model model = b.build({kept * 2, best[0], best[1]});
  for (const float first : {1.F, -1.F}) {
    const Tensor x = floats({3}, {first, -5, -3});
    const std::vector<Tensor> results = model.run({{"x", &x}});
    CHECK(elements_of(results[0]) == (first > 0 ? Floats{10, 6} : Floats{2, 10, 6}));
    CHECK(elements_of(results[1]) == Floats{5});
    CHECK(elements_of<int64_t>(results[2]) == std::vector<int64_t>{first > 0 ? 0 : 1});
  }
  check_failure(thrown_by([&] { b.apply(top, {kept}); }), ErrorCode::INVALID_VALUE,
                "use apply_all");
}

TEST_CASE("a builder refuses what is certainly wrong, and can go on") {
  ModelBuilder b;
  ModelBuilder other;
  const ModelValue x = b.input("x", {2}, DataType::F32);
  const auto refuses = [](const char* cause, const std::function<void()>& step) {
    const std::string message = primitive_tests::error_of(step);
    CHECK_MESSAGE(message.find(cause) != std::string::npos, message);
  };
  refuses("got x again", [&] { b.input("x", {2}, DataType::F32); });
  refuses("extents from 0 up", [&] { b.input("y", {-2}, DataType::F32); });
  refuses("integer or float type", [&] { b.input("y", {2}, DataType::UNKNOWN); });
  refuses("(3,)", [&] { x + b.constant({1.F, 2.F, 3.F}); });
  refuses("one of another", [&] { x + other.input("x", {2}, DataType::F32); });
  refuses("only numbers", [] { ModelValue(1) + ModelValue(2); });
  refuses("a tensor of this builder", [&] { b.build({1}); });
  refuses("Absent", [&] { b.apply(Primitive("Absent"), {x}); });
  refuses("constant", [&] { b.constant(Tensor(TensorInfo({2}, DataType::F32))); });
  const Tensor fed = floats({2}, {1, 2});
  CHECK(elements_of(b.build({x * x}).run({{"x", &fed}})[0]) == Floats{1, 4});
}

}  // namespace
}  // namespace lanewise::test
