#include <algorithm>
#include <atomic>
#include <thread>

#include "registry/infer_cache.h"
#include "support/primitives.h"

namespace lanewise::primitive_tests {
namespace {

using Rule = std::function<Status(Descs& inputs, Descs& outputs, const Primitive& primitive)>;

/// Registers a rule in the three-argument form, with no kernel.
void register_rule(const std::string& name, Rule rule, const std::string& provider = "tests") {
  struct Interface : KernelInterface {
    using KernelInterface::Infer;
    Status Infer(Descs* inputs, Descs* outputs, const Primitive* primitive) override {
      return rule(*inputs, *outputs, *primitive);
    }
    Rule rule;
  };
  const auto interface = std::make_shared<Interface>();
  interface->rule = std::move(rule);
  register_op({provider, name, interface}, /*replace=*/true);
}

Rule giving(const Descs& descs) {
  return [descs](Descs&, Descs& outputs, const Primitive&) {
    outputs = descs;
    return Status();
  };
}

TensorDesc vector_of(int64_t extent) { return {{extent}, DataType::F32}; }

/// Keeps the positive elements.
struct Positives : Kernel {
  static std::vector<float> of(const ITensor& x) {
    std::vector<float> kept = elements_of(x);
    kept.erase(std::remove_if(kept.begin(), kept.end(), [](float v) { return v <= 0; }),
               kept.end());
    return kept;
  }
  static Status note(const char* call) {
    calls += call;
    return {};
  }

  Status Prepare() override { return note("prepare "); }
  Status ReSize() override { return note("resize "); }
  Status Execute() override {
    auto* next = reinterpret_cast<float*>(outputs()[0]->buffer());
    for (const float value : of(*inputs()[0])) *next++ = value;
    return note("execute");
  }

  static inline std::string calls;
};

struct PositivesRule : KernelInterface {
  using KernelInterface::Infer;
  Status Infer(Descs* inputs, Descs* outputs, const Primitive* primitive,
               const Kernel* kernel) override {
    const ITensor* x = inputs->at(0).value;
    CHECK((primitive->IsCustomPrim() && primitive->provider() == "tests"));
    CHECK((x != nullptr) == (dynamic_cast<const Positives*>(kernel) != nullptr));
    Positives::calls += x != nullptr ? "infer-again " : "infer ";
    if (x == nullptr) return {ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME, "it depends on the values"};
    outputs->push_back(vector_of(static_cast<int64_t>(Positives::of(*x).size())));
    return {};
  }
};

TEST_CASE("a TensorDesc tells an unknown rank from unknown extents and from a scalar") {
  CHECK(to_string(TensorDesc(std::nullopt, DataType::U8)) == "uint8 of unknown rank");
  CHECK(to_string(TensorDesc({2, kUnknown}, DataType::U8)) == "uint8 (2, ?)");
  CHECK(TensorDesc({}, DataType::U8).is_shape_known());
  CHECK(vector_of(3).with_shape({}).to_info().num_elements() == 1);
  CHECK_FALSE(vector_of(3).with_shape(std::nullopt).is_shape_known());
  CHECK_THROWS_AS(vector_of(kUnknown).to_info(), Error);
}

TEST_CASE("KernelInterface's defaults fail rather than do nothing") {
  register_op({"tests", "Blank", std::make_shared<KernelInterface>()}, true);
  CHECK(error_of([] { inferred(Primitive("Blank"), {}); }) ==
        "[Blank] expected a KernelInterface that overrides Infer");
}

TEST_CASE("a shape that depends on values is asked for again, with the kernel") {
  register_op(define_op<PositivesRule, Positives>("tests", "Positives"), true);
  const Primitive op("Positives");
  Positives::calls.clear();
  const Tensor x = floats({4}, {1, -2, 3, 4});
  CHECK(elements_of(run_primitive(op, {&x}).at(0)) == std::vector<float>{1, 3, 4});
  CHECK(Positives::calls == "infer prepare infer-again resize execute");

  const Tensor fewer = floats({4}, {1, -2, -3, -4});
  CHECK(elements_of(run_primitive(op, {&fewer}).at(0)) == std::vector<float>{1});
  Descs outputs;
  CHECK(infer_primitive(op, {vector_of(4)}, &outputs).error_code() ==
        ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME);
}

TEST_CASE("a custom kernel gets dense tensors") {
  register_op(define_op<PositivesRule, Positives>("tests", "Positives"), true);
  const Primitive op("Positives");
  const Tensor x = floats({4}, {1, -2, 3, 4});
  x.info()->init({4}, DataType::F32, Strides{-4});
  Tensor out = floats({3}, {0, 0, 0});
  run_primitive_into(op, {&x}, {&out});
  CHECK(elements_of(out) == std::vector<float>{4, 3, 1});
  out.info()->init({3}, DataType::F32, Strides{-4});
  run_primitive_into(op, {&x}, {&out});
  CHECK(elements_of(out) == std::vector<float>{1, 3, 4});

  Tensor wrong = floats({2}, {0, 0});
  CHECK(error_of([&] { run_primitive_into(op, {&x}, {&wrong}); }) ==
        "[Positives] expected output 0 to be float32 (3,), got float32 (2,)");
  CHECK_THROWS_AS(run_primitive_into(op, {&x}, {}), Error);
  CHECK_THROWS_AS(run_primitive(op, {nullptr}), Error);
}

TEST_CASE("the registry finds one operator or says why not") {
  register_rule("Shared", giving({vector_of(1)}), "a");
  register_rule("Shared", giving({vector_of(2)}), "b");
  CHECK(providers_of("Shared") == std::vector<std::string>{"a", "b"});
  Primitive op("Shared");
  op.set_instance_name("layer 3");
  CHECK(error_of([&] { inferred(op, {}); }) ==
        "[Shared] expected a provider among 'a', 'b', got none (in 'layer 3')");
  op.set_provider("b");
  CHECK(inferred(op, {}) == Descs{vector_of(2)});
  CHECK(op.RunComputeFunction({}) == nullptr);
  CHECK_THROWS_AS(run_primitive(op, {}), Error);

  const auto blank = std::make_shared<KernelInterface>();
  CHECK_THROWS_AS(register_op({"a", "Shared", blank}), Error);
  CHECK_THROWS_AS(register_op({kBuiltInProvider, "Reshape", blank}), Error);
  CHECK_THROWS_AS(register_op({"", "Nameless", blank}), Error);
  CHECK_THROWS_AS(register_op({"a", "NoRule", nullptr}), Error);
  CHECK_THROWS_AS(load_library("no-such-plug-in.so"), Error);
}

TEST_CASE("nonsense from a rule is refused") {
  const TensorDesc huge({int64_t{1} << 40, int64_t{1} << 40}, DataType::F32);
  for (const Descs& nonsense : {Descs{}, Descs{vector_of(-4)}, Descs{TensorDesc()}, Descs{huge},
                                Descs{{{2}, DataType::QASYMM8}}, Descs{{{2}, DataType::BYTES}}}) {
    register_rule("Nonsense", giving(nonsense));
    CHECK(error_of([] { inferred(Primitive("Nonsense"), {}); }).find("[Nonsense] expected") == 0);
  }
}

TEST_CASE("a hit in the cache gives the outputs and attributes of a miss") {
  register_rule("Unrelated", giving({vector_of(1)}));  // Outdates whatever is cached.
  const PrimitivePtr op = primitive_of("Reshape", {{"shape", MakeValue(TensorShape{-1, 2})}});
  Descs outputs[2];
  PrimitivePtr resolved[2];
  for (const int i : {0, 1}) {
    REQUIRE(infer_primitive(*op, {vector_of(6)}, &outputs[i], &resolved[i]));
    CHECK(outputs[i] == Descs{{{3, 2}, DataType::F32}});
    CHECK(resolved[i]->GetAttrsText() == "[shape=(3, 2)]");
  }
  // The very same Values: the second was a replay.
  CHECK(resolved[0]->evaluate_added_attrs() == resolved[1]->evaluate_added_attrs());
  CHECK(resolved[0]->evaluate_added_attrs().size() == 1);
  CHECK(op->GetAttrsText() == "[shape=(-1, 2)]");
}

TEST_CASE("the cache is bounded, and keeps what was used last") {
  const auto calls = std::make_shared<int>(0);
  register_rule("Counted", [calls](Descs& inputs, Descs& outputs, const Primitive&) {
    ++*calls;
    outputs = inputs;
    return Status();
  });
  const Primitive op("Counted");
  const int count = kInferCacheEntries + 10;
  for (int extent = 1; extent <= count; ++extent) {
    inferred(op, {vector_of(extent)});
    inferred(op, {vector_of(0)});
  }
  CHECK(*calls == count + 1);
  CHECK(infer_cache_size() == kInferCacheEntries);
  inferred(op, {vector_of(1)});
  CHECK(*calls == count + 2);
}

TEST_CASE("threads infer while an operator is replaced, and never see an older one") {
  std::atomic<int64_t> registered{0};
  std::atomic<int> stale{0};
  register_rule("Moving", giving({vector_of(0)}));
  constexpr int64_t kLast = 300;
  const auto read = [&] {
    for (int64_t least = 0; least < kLast;) {
      least = registered;
      Descs outputs;
      if (!infer_primitive(Primitive("Moving"), {}, &outputs) ||
          outputs[0].to_info().num_elements() < least) {
        ++stale;
      }
    }
  };
  std::thread readers[] = {std::thread(read), std::thread(read)};
  for (int64_t version = 1; version <= kLast; ++version) {
    register_rule("Moving", giving({vector_of(version)}));
    registered = version;
  }
  for (std::thread& reader : readers) reader.join();
  CHECK(stale == 0);
}

TEST_CASE("a Reshape's target is unknown until its input has a value") {
  Descs outputs;
  const Status status =
      infer_primitive(Primitive("Reshape"), {vector_of(6), {{2}, DataType::S64}}, &outputs);
  CHECK(status.error_code() == ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME);
  CHECK(outputs == Descs{{{kUnknown, kUnknown}, DataType::F32}});
}

TEST_CASE("a host drives a built-in's kernel through new buffers and new shapes") {
  const auto kernel = create_kernel(Primitive("Transpose"));
  const Tensor first = floats({2, 2}, {1, 2, 3, 4});
  const Tensor second = floats({2, 2}, {5, 6, 7, 8});
  Tensor out = floats({2, 2}, {0, 0, 0, 0});
  kernel->set_inputs({&first});
  kernel->set_outputs({&out});
  REQUIRE(kernel->Prepare());
  CHECK_FALSE(kernel->Execute());
  REQUIRE((kernel->ReSize() && kernel->Execute()));
  CHECK(elements_of(out) == std::vector<float>{1, 3, 2, 4});
  kernel->set_inputs({&second});
  REQUIRE(kernel->Execute());
  CHECK(elements_of(out) == std::vector<float>{5, 7, 6, 8});

  second.info()->init({4}, DataType::F32);
  CHECK_FALSE(kernel->Execute());
  CHECK_FALSE(kernel->ReSize());
  out.info()->init({4}, DataType::F32);
  REQUIRE((kernel->ReSize() && kernel->Execute()));
  CHECK(elements_of(out) == std::vector<float>{5, 6, 7, 8});
}

TEST_CASE("a built-in prepares its workspace once for each constant") {
  const auto constant = [](uint16_t half_bits) {
    Tensor tensor = tensor_of<uint16_t>({1}, DataType::F16, {half_bits});
    tensor.info()->set_are_values_constant(true);
    return tensor;
  };
  const Tensor x = floats({1}, {3});
  const Tensor one = constant(0x3C00);
  const Tensor two = constant(0x4000);
  Tensor out = floats({1}, {0});
  const auto kernel = create_kernel(Primitive("AddMulAdd"));
  kernel->set_inputs({&x, &x, &one, &one});
  kernel->set_outputs({&out});
  REQUIRE((kernel->Prepare() && kernel->ReSize() && kernel->Execute()));
  std::memset(one.buffer(), 0, 2);
  REQUIRE(kernel->Execute());
  CHECK(elements_of(out)[0] == 7);
  kernel->set_inputs({&x, &x, &two, &two});
  REQUIRE(kernel->Execute());
  CHECK(elements_of(out)[0] == 14);
}

}  // namespace
}  // namespace lanewise::primitive_tests
