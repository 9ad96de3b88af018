// Constants that graphs borrow, and the forms that kernels pack them into.

#include <algorithm>
#include <atomic>
#include <thread>

#include "graph/exec/plan.h"
#include "graph/passes/simplify.h"
#include "support/allocations.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using graph::ConstantPtr;
using graph::ConstantTensor;

constexpr int64_t kChannels = 40;

/// Every other element of `values`, which it keeps alive.
ConstantPtr stepped(const std::shared_ptr<std::vector<float>>& values) {
  return std::make_shared<ConstantTensor>(Tensor::wrap(values->data(), {kChannels}, {8}), values);
}

/// `(x + x) * mul + add` on 8-bit codes, which a plan leaves to AddMulAdd's own kernel.
class Block {
 public:
  Block(int64_t rows, const ConstantPtr& mul, const ConstantPtr& add)
      : x_(rows * kChannels, 1), y_(x_.size()) {
    const QuantizationInfo unit(1.0F);
    graph::Graph graph;
    const graph::Id x = graph.reinterpret(graph.input({rows, kChannels}, DataType::S8),
                                          DataType::QASYMM8_SIGNED, unit);
    const graph::Id y = graph.apply(Primitive("AddMulAdd", {{"out_quant", unit}}),
                                    {x, x, graph.borrow(mul), graph.borrow(add)})[0];
    graph.set_outputs({graph.reinterpret(y, DataType::S8)});
    plan_.emplace(graph::simplify(graph), std::vector<Strides>{{kChannels, 1}},
                  std::vector<std::optional<Strides>>(1));
    workspace_ = Tensor(TensorInfo({static_cast<int64_t>(plan_->workspace_bytes())}, DataType::U8));
    workspace_.allocate();
  }

  /// The value of every element.
  int run() {
    std::byte* const tensors[] = {reinterpret_cast<std::byte*>(x_.data()),
                                  reinterpret_cast<std::byte*>(y_.data())};
    plan_->run(tensors, reinterpret_cast<std::byte*>(workspace_.buffer()), default_scheduler());
    return std::equal(y_.begin() + 1, y_.end(), y_.begin()) ? int{y_[0]} : -1;
  }

 private:
  std::vector<int8_t> x_;
  std::vector<int8_t> y_;
  std::optional<graph::Plan> plan_;
  Tensor workspace_;
};

TEST_CASE("plans borrow their constants, and share one packed form of them") {
  auto threes = std::make_shared<std::vector<float>>(2 * kChannels, 3.0F);
  const std::weak_ptr<std::vector<float>> watched = threes;
  ConstantPtr three = stepped(threes);
  const ConstantPtr five = stepped(std::make_shared<std::vector<float>>(2 * kChannels, 5.0F));
  {
    Block first(2, three, five);
    CHECK(first.run() == 11);
    // No caller may do this. It shows which plans read the constant, and which its packed form.
    std::fill(threes->begin(), threes->end(), 4.0F);
    CHECK(Block(7, three, five).run() == 11);
    CHECK(Block(7, five, three).run() == 14);
    CHECK(Block(7, stepped(threes), five).run() == 13);

    threes.reset();
    three.reset();
    CHECK_FALSE(watched.expired());
    int result = 0;
    CHECK(allocations_during([&] { result = first.run(); }) == 0);
    CHECK(result == 11);
  }
  CHECK(watched.expired());
}

TEST_CASE("threads that ask for a packed form at once all get the same one") {
  const ConstantPtr constant = stepped(std::make_shared<std::vector<float>>(2 * kChannels));
  std::atomic<int> packings{0};
  const auto form = [&](const char* key) {
    return constant->packed(key, {1, [&](std::byte*) { ++packings; }, nullptr});
  };
  const std::byte* theirs = nullptr;
  std::thread other([&] { theirs = form("rows"); });
  const std::byte* mine = form("rows");
  other.join();
  CHECK(mine == theirs);
  packings = 0;
  CHECK(form("rows") == mine);
  CHECK(form("columns") != mine);
  CHECK(packings == 1);
}

}  // namespace
}  // namespace lanewise::test
