// Describing, borrowing and reading tensors, and naming attributes, in one line each.

#include <algorithm>
#include <array>

#include "support/primitives.h"
#include "support/testing.h"

namespace lanewise::primitive_tests {
namespace {

using Floats = std::vector<float>;
using test::check_failure;
using test::thrown_by;

TEST_CASE("shapes come from vectors, and infos from strides") {
  CHECK(TensorShape(std::vector<int>{2, 3}) == TensorShape{2, 3});
  CHECK(TensorInfo(std::vector<size_t>{4}, DataType::F32).total_size() == 16);
  check_failure(thrown_by([] { TensorShape(std::vector<int64_t>(17, 1)); }),
                ErrorCode::INVALID_VALUE, "17");

  CHECK(TensorInfo({2, 3}, DataType::F32, {4, 8}).strides_in_bytes() == Strides{4, 8});
  CHECK(TensorInfo({5}, DataType::F32, {0}).total_size() == 4);
  CHECK(TensorInfo({5}, DataType::F32, {}).total_size() == 20);
  const TensorInfo reversed({5}, DataType::QASYMM8, Strides{-1}, QuantizationInfo(0.5F));
  CHECK(reversed.offset_first_element_in_bytes() == 4);
  CHECK(reversed.quantization_info() == QuantizationInfo(0.5F));
  CHECK(TensorInfo({2}, DataType::QASYMM8, {{0.5F, 2.0F}, {0, 1}, 0}).quantization_info().axis() ==
        0);
}

TEST_CASE("a wrapped array is read at its strides, from its first element") {
  const Floats values{1, 2, 3, 4, 5, 6};
  const Tensor backward = Tensor::wrap(&values[5], {2, 3}, {-12, -4});
  CHECK(backward.data<float>() == &values[5]);
  CHECK(elements_of(run_primitive(Primitive("Negative"), {&backward})[0]) ==
        Floats{-6, -5, -4, -3, -2, -1});

  Floats results(6);
  Tensor columns = Tensor::wrap(results.data(), {2, 3}, {4, 8});
  run_primitive_into(Primitive("Abs"), {&backward}, {&columns});
  CHECK(results == Floats{6, 3, 5, 2, 4, 1});

  const int8_t codes[] = {-2, 6};
  const Tensor quantized =
      Tensor::wrap(codes, TensorInfo({2}, DataType::QASYMM8_SIGNED, QuantizationInfo(0.5F, 2)));
  CHECK(elements_of(run_primitive(Primitive("Dequantize"), {&quantized})[0]) == Floats{-2, 2});

  float* const null = nullptr;
  CHECK(Tensor::wrap(null, {0, 3}).data<float>() == nullptr);
  check_failure(thrown_by([&] { Tensor::wrap(null, {2}, {-4}); }), ErrorCode::INVALID_VALUE,
                "at least 8 bytes");
  check_failure(thrown_by([&] { Tensor::wrap(results.data(), {2, 3}, {4}); }),
                ErrorCode::INVALID_VALUE, "stride");
}

TEST_CASE("nothing writes to an array that was wrapped as const") {
  static constexpr float kValues[] = {-1, 2};
  Tensor fixed = Tensor::wrap(kValues, {2});
  const Tensor x = floats({2}, {3, 4});
  const auto check_refused = [](const std::function<void()>& write) {
    check_failure(thrown_by(write), ErrorCode::INVALID_VALUE, "to be writable");
  };
  NEReshapeLayer copy;
  copy.configure(&x, &fixed);
  check_refused([&] { copy.run(); });
  NEActivationLayer in_place;
  in_place.configure(&fixed, nullptr, test::Activation::RELU);
  check_refused([&] { in_place.run(); });
  check_refused([&] { run_primitive_into(Primitive("Abs"), {&x}, {&fixed}); });

  Tensor out = floats({2}, {0, 0});
  NEPrimitive prepared;
  prepared.configure(Primitive("Abs"), {&x}, {&out});
  prepared.prepare();
  out = Tensor::wrap(kValues, {2});
  check_refused([&] { prepared.run(); });

  check_failure(thrown_by([&] { fixed.data<float>(); }), ErrorCode::INVALID_TYPE, "read-only");
  CHECK(fixed.data<const float>() == kValues);
  fixed.allocate();
  copy.run();
  CHECK(elements_of(fixed) == Floats{3, 4});
}

TEST_CASE("data() gives the elements as their own type alone") {
  const auto allocated = [](DataType type, size_t size = 0) {
    Tensor tensor;
    tensor.info()->init({2}, type, size);
    tensor.allocate();
    return tensor;
  };
  CHECK(allocated(DataType::S64).data<long long>() != nullptr);
  CHECK(allocated(DataType::BOOL).data<bool>() != nullptr);
  CHECK(allocated(DataType::BFLOAT16).data<uint16_t>() != nullptr);
  CHECK(allocated(DataType::QASYMM16_SIGNED).data<int16_t>() != nullptr);
  CHECK(allocated(DataType::BYTES, 12).data<std::array<float, 3>>() != nullptr);

  constexpr auto kType = ErrorCode::INVALID_TYPE;
  check_failure(thrown_by([&] { allocated(DataType::F32).data<int32_t>(); }), kType, "float32");
  check_failure(thrown_by([&] { allocated(DataType::S8).data<uint8_t>(); }), kType, "of int8");
  check_failure(thrown_by([&] { allocated(DataType::BYTES, 12).data<double>(); }), kType, "size 8");
  check_failure(thrown_by([] { Tensor(TensorInfo({2}, DataType::F32)).data<float>(); }),
                ErrorCode::RUNTIME_ERROR, "a buffer");
  check_failure(thrown_by([] { Tensor().data<float>(); }), ErrorCode::RUNTIME_ERROR, "initialised");

  alignas(4) char bytes[16] = {};
  for (const auto& [start, stride] : {std::pair{1, 4}, std::pair{0, 6}}) {
    Tensor packed = Tensor::wrap(bytes + start, TensorInfo({2}, DataType::F32, {stride}));
    check_failure(thrown_by([&] { packed.data<float>(); }), ErrorCode::INVALID_VALUE, "aligned");
  }
}

TEST_CASE("a primitive takes its attributes at construction") {
  const Primitive given("Any", {{"a", 1},
                                {"b", 0.5},
                                {"c", "text"},
                                {"d", true},
                                {"e", {2, 0}},
                                {"f", {7}},
                                {"g", DataType::F16},
                                {"h", TensorShape{3, -1}},
                                {"i", MakeValue(4)}});
  CHECK(given.GetAttrsText() ==
        "[a=1, b=0.5, c=text, d=true, e=(2, 0), f=(7,), g=float16, h=(3, -1), i=4]");
  CHECK(Primitive("Gelu", {{"approximate", "tanh"}}).GetAttrsText() == "[approximate=tanh]");
  check_failure(thrown_by([] { Primitive("Sum", {{"axis", 0}, {"axis", 1}}); }),
                ErrorCode::INVALID_VALUE, "attribute axis, got two");
  check_failure(thrown_by([] { Primitive("Sum", {{"axis", ValuePtr()}}); }),
                ErrorCode::INVALID_VALUE, "got null");
}

TEST_CASE("a QuantizationInfo is an attribute") {
  const Tensor x = floats({2, 2}, {-1, 1, -1, 1});
  const auto codes = run_primitive(Primitive("Quantize", {{"q", QuantizationInfo(0.5F, 3)}}), {&x});
  CHECK(elements_of<int8_t>(codes[0]) == std::vector<int8_t>{1, 5, 1, 5});

  const QuantizationInfo rows({0.5F, 0.25F}, {10, 20}, 0);
  const auto wide = run_primitive(Primitive("Quantize", {{"q", rows, DataType::QASYMM16}}), {&x});
  CHECK(wide[0].info()->quantization_info() == rows);
  CHECK(elements_of<uint16_t>(wide[0]) == std::vector<uint16_t>{8, 12, 16, 24});
  check_failure(thrown_by([] { MakeValue(QuantizationInfo()); }), ErrorCode::INVALID_VALUE,
                "a scale");
}

TEST_CASE("the registry lists its operators in order") {
  for (const char* provider : {"second", "first"})
    register_op({provider, "Listed", std::make_shared<KernelInterface>()}, /*replace=*/true);
  std::vector<std::pair<std::string, std::string>> names;
  for (const OpName& op : registered_ops()) names.emplace_back(op.name, op.provider);
  CHECK(std::is_sorted(names.begin(), names.end()));
  const decltype(names) expected{
      {"Listed", "first"}, {"Listed", "second"}, {"Softmax", "lanewise"}};
  CHECK(std::includes(names.begin(), names.end(), expected.begin(), expected.end()));
}

}  // namespace
}  // namespace lanewise::primitive_tests
