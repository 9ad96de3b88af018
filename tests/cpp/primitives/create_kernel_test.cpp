// A user's kernel under a host that drives it itself.

#include <numeric>

#include "support/primitives.h"

namespace lanewise::primitive_tests {
namespace {

using Floats = std::vector<float>;

struct ScaleRule : KernelInterface {
  using KernelInterface::Infer;
  Status Infer(Descs* inputs, Descs* outputs, const Primitive*) override {
    if (inputs->size() != 1 || inputs->front().data_type != DataType::F32) {
      return {ErrorCode::INVALID_TYPE, "[Scale] expected one float32 input"};
    }
    outputs->push_back(inputs->front());
    return {};
  }
};

/// Trusts its tensors. It reverses them too, so that it goes wrong if they overlap.
struct Scale : Kernel {
  Status ReSize() override {
    ++resizes;
    count = inputs()[0]->info()->num_elements();
    return {};
  }
  Status Execute() override {
    const double factor = primitive()->RequireAttr("factor", Value::Kind::FLOAT).as_float();
    const auto* x = reinterpret_cast<const float*>(inputs()[0]->buffer());
    auto* y = reinterpret_cast<float*>(outputs()[0]->buffer());
    for (int64_t i = 0; i < count; ++i) y[count - 1 - i] = static_cast<float>(x[i] * factor);
    return {};
  }

  int64_t count = 0;
  static inline int resizes = 0;
};

std::unique_ptr<Kernel> doubling(const ITensor& x, ITensor& y) {
  register_op(define_op<ScaleRule, Scale>("tests", "HostScale"), /*replace=*/true);
  auto kernel = create_kernel(*primitive_of("HostScale", {{"factor", MakeValue(2.0)}}));
  kernel->set_inputs({&x});
  kernel->set_outputs({&y});
  return kernel;
}

bool runs(Kernel& kernel) { return kernel.Prepare() && kernel.ReSize() && kernel.Execute(); }

TEST_CASE("NEPrimitive runs a registered operator, on any strides") {
  register_op(define_op<ScaleRule, Scale>("tests", "HostScale"), /*replace=*/true);
  const Floats values{1, 2, 3, 4, 5};
  const Tensor x = Tensor::wrap(values.data(), {3}, {8});
  Tensor y;
  NEPrimitive scale;
  scale.configure(Primitive("HostScale", {{"factor", 2}}), {&x}, {&y});
  y.allocate();
  scale.run();
  CHECK(elements_of(y) == Floats{10, 6, 2});
}

TEST_CASE("a user's kernel is right for strided tensors, small and large") {
  for (const int64_t count : {3, 300'000}) {
    Floats source(2 * count), target(2 * count, -1), expected(target);
    std::iota(source.begin(), source.end(), 0.0F);
    Tensor x, y;
    for (const auto& [tensor, memory] : {std::pair{&x, &source}, std::pair{&y, &target}}) {
      tensor->info()->init({count}, DataType::F32, {8});
      tensor->import_memory(memory->data(), memory->size() * sizeof(float));
    }
    const auto kernel = doubling(x, y);
    REQUIRE(runs(*kernel));
    source[0] = 7;
    REQUIRE(kernel->Execute());
    for (int64_t i = 0; i < count; ++i) expected[2 * (count - 1 - i)] = 2 * source[2 * i];
    CHECK(target == expected);
  }
}

TEST_CASE("a user's kernel follows new buffers, shapes and attributes, and may run in place") {
  const Tensor first = floats({3}, {1, 2, 3}), second = floats({3}, {4, 5, 6});
  Tensor y(TensorInfo({3}, DataType::F32));
  const auto kernel = doubling(first, y);
  Scale::resizes = 0;
  REQUIRE((kernel->Prepare() && kernel->ReSize()));
  CHECK_FALSE(kernel->Execute());
  y.allocate();
  kernel->set_inputs({&second});
  REQUIRE(kernel->Execute());
  CHECK(elements_of(y) == Floats{12, 10, 8});
  CHECK(Scale::resizes == 1);

  kernel->primitive()->set_attr("factor", MakeValue(3.0));
  REQUIRE(kernel->Execute());
  CHECK(elements_of(y) == Floats{18, 15, 12});

  Tensor both = floats({2}, {1, 2});
  kernel->set_inputs({&both});
  kernel->set_outputs({&both});
  REQUIRE(kernel->Execute());
  CHECK(elements_of(both) == Floats{6, 3});
}

TEST_CASE("a user's kernel never meets tensors that its rule does not describe") {
  const Tensor x = floats({3}, {1, 2, 3});
  Tensor small = floats({2}, {9, 9}), y = floats({3}, {9, 9, 9});
  const auto kernel = doubling(x, small);
  REQUIRE(kernel->Prepare());
  CHECK(kernel->ReSize().error_description() ==
        "[HostScale] expected output 0 to be float32 (3,), got float32 (2,)");
  CHECK_FALSE(kernel->Execute());
  CHECK(elements_of(small) == Floats{9, 9});

  const Tensor bytes = tensor_of<uint8_t>({3}, DataType::U8, {1, 2, 3});
  const Tensor unallocated(*x.info());
  kernel->set_outputs({&y});
  for (const auto& inputs : std::vector<std::vector<const ITensor*>>{
           {}, {&x, &x}, {&bytes}, {nullptr}, {&unallocated}}) {
    kernel->set_inputs(inputs);
    CHECK_FALSE(kernel->Execute());
  }
  kernel->set_inputs({&x});
  for (const auto& outputs : std::vector<std::vector<ITensor*>>{{}, {&y, &small}, {nullptr}}) {
    kernel->set_outputs(outputs);
    CHECK_FALSE(kernel->Execute());
  }
  CHECK(elements_of(y) == Floats{9, 9, 9});
  kernel->set_outputs({&y});
  REQUIRE(kernel->Execute());
  CHECK(elements_of(y) == Floats{6, 4, 2});
}

TEST_CASE("what a user's kernel leaves unwritten is zero in a new result, and else the caller's") {
  struct Idle : Kernel {
    Status Execute() override { return {}; }
  };
  register_op(define_op<ScaleRule, Idle>("tests", "Idle"), /*replace=*/true);
  for (const int64_t count : {5, 300'000}) {
    const Tensor x = floats({count}, Floats(count, 1));
    floats({count}, Floats(count, 7));  // Its buffer is the next to be handed out.
    CHECK(elements_of(run_primitive(Primitive("Idle"), {&x})[0]) == Floats(count, 0));
    Tensor y = floats({count}, Floats(count, 7));
    run_primitive_into(Primitive("Idle"), {&x}, {&y});
    CHECK(elements_of(y) == Floats(count, 7));
  }
}

}  // namespace
}  // namespace lanewise::primitive_tests
