// Many threads share the pool, the caches, the registry, kernels and plans, while the settings
// change. ThreadSanitizer runs these too.

#include <algorithm>
#include <atomic>
#include <thread>

#include "graph/exec/plan.h"
#include "registry/infer_cache.h"
#include "runtime/memory/buffer_cache.h"
#include "support/primitives.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using namespace primitive_tests;

constexpr int kCallers = 4;

/// Calls `work(caller, turn)` on several threads while another changes every setting. Tells whether
/// each call returned true.
bool holds_on_threads(int turns, const std::function<bool(int, int)>& work) {
  const ScopedThreads threads(3);
  const ScopedIsa isa(get_isa());
  const size_t cache_limit = cache_state().limit;
  std::atomic<int> running{kCallers};
  std::atomic<bool> holds{true};
  std::vector<std::thread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&, caller] {
      for (int turn = 0; turn < turns; ++turn) {
        if (!work(caller, turn)) holds = false;
      }
      --running;
    });
  }
  for (size_t turn = 0; running > 0; ++turn) {
    set_num_threads(static_cast<int>(1 + (turn % 5)));
    set_isa(options().isas[turn % options().isas.size()]);
    set_cache_limit((turn % 4) << 20);
    if (turn % 7 == 0) empty_cache();
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  for (std::thread& caller : callers) caller.join();
  set_cache_limit(cache_limit);
  return holds;
}

Tensor filled(const TensorShape& shape, float value) {
  Tensor tensor(TensorInfo(shape, DataType::F32));
  tensor.allocate();
  std::fill_n(reinterpret_cast<float*>(tensor.buffer()), tensor.info()->num_elements(), value);
  return tensor;
}

bool is_all(const ITensor& tensor, float value) {
  // Equal to itself one element further on: far quicker than a loop that is not optimised.
  const uint8_t* bytes = tensor.buffer();
  return std::memcmp(bytes, &value, sizeof(value)) == 0 &&
         std::memcmp(bytes, bytes + sizeof(value), tensor.info()->total_size() - sizeof(value)) ==
             0;
}

/// An operator whose output has as many elements as it was made with.
class FixedLength final : public KernelInterface {
 public:
  explicit FixedLength(int64_t length) : length_(length) {}
  Status Infer(Descs* /*inputs*/, Descs* outputs, const Primitive* /*primitive*/) override {
    outputs->emplace_back(TensorShape{length_}, DataType::F32);
    return {};
  }

 private:
  int64_t length_;
};

TEST_CASE("no two live tensors get one buffer from the cache") {
  CHECK(holds_on_threads(scaled(200), [](int caller, int turn) {
    Tensor tensor(TensorInfo({(turn % 4) * 50'000 + 1}, DataType::U8));
    tensor.allocate();
    uint8_t& last = tensor.buffer()[tensor.info()->total_size() - 1];
    tensor.buffer()[0] = last = caller;
    std::this_thread::yield();
    return tensor.buffer()[0] == caller && last == caller;
  }));
}

TEST_CASE("threads register, replace and infer, past the size of the cache") {
  const PrimitivePtr shared = primitive_of("Transpose");
  CHECK(holds_on_threads(scaled(kInferCacheEntries / 2), [&](int caller, int turn) {
    const TensorDesc x({caller, turn}, DataType::F32);
    if (inferred(*shared, {x}) != Descs{x.with_shape({turn, caller})}) return false;
    if (turn % 16 != 0) return true;
    Primitive own("Concurrent");
    own.set_provider("caller " + std::to_string(caller));
    register_op({own.provider(), own.name(), std::make_shared<FixedLength>(turn)}, true);
    return inferred(own, {})[0].shape == TensorShape{turn} && !providers_of(own.name()).empty();
  }));
}

TEST_SUITE("large") {
  TEST_CASE("threads run built-ins of every family on the same inputs") {
    const Tensor x = filled({2, 1 << 17}, 2);
    const Tensor ones = filled({1 << 17}, 1);
    const Tensor image = filled({1, 16, 48, 48}, 2);
    const Tensor zeros = filled({4, 96, 48}, 0);
    const Tensor filters = filled({8, 16, 3, 3}, 1);
    const Tensor rows = tensor_of<int8_t>({3}, DataType::S8, {1, 0, -1});
    struct Job {
      PrimitivePtr primitive;
      std::vector<const ITensor*> inputs;
      float result;
    };
    const Job jobs[] = {
        {primitive_of("Multiply"), {&x, &x}, 4},
        {primitive_of("AddMulAdd", {{"activation", MakeValue("square")}}),
         {&x, &x, &ones, &ones},
         25},
        {primitive_of("Where"), {&x, &ones, &x}, 1},
        {primitive_of("Transpose"), {&x}, 2},
        {primitive_of("Take"), {&x, &rows}, 2},
        {primitive_of("Sum"), {&x}, 1 << 19},
        {primitive_of("Max", {{"axis", MakeValue(0)}}), {&x}, 2},
        {primitive_of("Softmax"), {&x}, 0x1p-17},
        {primitive_of("LayerNorm"), {&x, &ones, &ones}, 1},
        {primitive_of("MatMul"), {&image, &image}, 4 * 48},
        {primitive_of("Conv"), {&image, &filters}, 2 * 16 * 9},
        {primitive_of("MaxPool", {{"size", MakeValue(3)}}), {&image}, 2},
        {primitive_of("Attention"), {&zeros, &zeros, &zeros}, 0},
    };
    CHECK(holds_on_threads(scaled(39), [&](int caller, int turn) {
      const Job& job = jobs[(caller + turn) % std::size(jobs)];
      return is_all(run_primitive(*job.primitive, job.inputs)[0], job.result);
    }));
  }

  TEST_CASE("threads share one configured kernel") {
    const Tensor x = filled({512, 256}, 2);
    const Tensor vector = filled({256}, 3);
    CpuAddMulAddKernel kernel;
    TensorInfo info;
    kernel.configure(x.info(), x.info(), vector.info(), vector.info(), nullptr, &info,
                     ConvertPolicy::SATURATE, Activation::ABS);
    CHECK(holds_on_threads(scaled(30), [&](int /*caller*/, int /*turn*/) {
      Tensor out(info);
      out.allocate();
      ITensorPack pack{{ACL_SRC_0, &x},
                       {ACL_SRC_1, &x},
                       {ACL_SRC_2, &vector},
                       {ACL_SRC_3, &vector},
                       {ACL_DST_1, &out}};
      default_scheduler().schedule_op(&kernel, {}, kernel.window(), pack);
      return is_all(out, 15);
    }));
  }

  TEST_CASE("threads share one plan") {
    const Tensor x = filled({512, 512}, 2);
    graph::Graph graph;
    const graph::Id input = graph.input({512, 512}, DataType::F32);
    const graph::Id square = graph.apply(Primitive("Square"), {input})[0];
    const graph::Id total = graph.apply(Primitive("Sum"), {square})[0];
    graph.set_outputs(graph.apply(Primitive("Add"), {total, input}));
    const graph::Plan plan(graph, {x.info()->strides_in_bytes()}, {std::nullopt});
    CHECK(holds_on_threads(scaled(30), [&](int /*caller*/, int /*turn*/) {
      Tensor out(plan.outputs()[0]);
      Tensor workspace(TensorInfo({static_cast<int64_t>(plan.workspace_bytes())}, DataType::U8));
      out.allocate();
      workspace.allocate();
      const auto start = [](const Tensor& tensor) {
        return reinterpret_cast<std::byte*>(tensor.buffer());
      };
      std::byte* const tensors[] = {start(x), start(out)};
      plan.run(tensors, start(workspace), default_scheduler());
      return is_all(out, (1 << 20) + 2);
    }));
  }
}

}  // namespace
}  // namespace lanewise::test
