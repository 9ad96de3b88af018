#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <thread>

#include "model/onnx_file.h"
#include "support/primitives.h"
#include "support/serial_host.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using namespace onnx_file;
using primitive_tests::elements_of;
using primitive_tests::floats;

// Large enough that the weights give up their memory once they are packed.
constexpr int64_t kWidth = 131;

/// Small integers, which keep every sum exact.
std::vector<float> pattern(int64_t count) {
  std::vector<float> values(count);
  for (int64_t k = 0; k < count; ++k) values[k] = static_cast<float>((k * k % 7) - 2);
  return values;
}

std::string layer_file() {
  return file_of(initializer("w", {kWidth, kWidth}, pattern(kWidth * kWidth)) + input("x") +
                 node("MatMul", {"x", "w"}, "a") + node("Relu", {"a"}, "y") + output("y"));
}

Model model_of(const std::string& file, const ModelOptions& options = {}) {
  return Model::from_bytes(file.data(), file.size(), options);
}

bool is_layer(const Model& model, int64_t rows) {
  const std::vector<float> w = pattern(kWidth * kWidth);
  const std::vector<float> x = pattern(rows * kWidth);
  std::vector<float> expected(x.size());
  for (int64_t at = 0; at < rows * kWidth; ++at) {
    for (int64_t k = 0; k < kWidth; ++k)
      expected[at] += x[(at / kWidth * kWidth) + k] * w[(k * kWidth) + (at % kWidth)];
    expected[at] = std::max(expected[at], 0.F);
  }
  const Tensor fed = Tensor::wrap(x.data(), {rows, kWidth});
  return elements_of(model.run({{"x", &fed}})[0]) == expected;
}

TEST_CASE("one model runs on every ISA and shape, and outlives its bytes and its original") {
  std::optional<Model> original = model_of(layer_file());
  const Model copy = *original;
  original.reset();
  on_each_isa([&] {
    for (const int64_t rows : {1, 7, 1}) CHECK(is_layer(copy, rows));
  });
}

TEST_CASE("threads share a model from its first run on") {
  const Model model = model_of(layer_file());
  bool is_right[3] = {};
  std::vector<std::thread> threads;
  for (int k = 0; k < 3; ++k)
    threads.emplace_back([&, k] { is_right[k] = is_layer(model, 1 + (k % 2)); });
  for (std::thread& thread : threads) thread.join();
  CHECK(std::count(is_right, is_right + 3, true) == 3);
}

TEST_CASE("a model runs on its host's threads") {
  SerialHost host(3);
  ModelOptions options(&host);
  const Model model =
      model_of(file_of(input("x") + node("Exp", {"x"}, "y") + output("y")), options);
  const std::vector<float> zeros(300000);
  const Tensor x = Tensor::wrap(zeros.data(), {300000});
  CHECK(elements_of(model.run({{"x", &x}})[0]) == std::vector<float>(zeros.size(), 1));
  CHECK(host.tasks > 0);
  options.threads = 2;
  check_failure(thrown_by([&] { model_of(layer_file(), options); }), ErrorCode::INVALID_VALUE,
                "got both");
}

TEST_CASE("a model refuses bad feeds") {
  const Model model = model_of(layer_file());
  const Tensor x = floats({1}, {1});
  const Tensor unallocated(TensorInfo({1, kWidth}, DataType::F32));
  const std::pair<Model::Feeds, const char*> cases[] = {
      {{}, "is missing"},
      {{{"z", &x}}, "got 'z'"},
      {{{"x", &x}, {"x", &x}}, "twice"},
      {{{"x", nullptr}}, "no tensor with memory"},
      {{{"x", &unallocated}}, "no tensor with memory"},
      {{{"x", &x}}, "in an unnamed MatMul node"},
  };
  for (const auto& each : cases)
    check_failure(thrown_by([&] { model.run(each.first); }), ErrorCode::INVALID_VALUE, each.second);
}

TEST_CASE("a model refuses bad bytes") {
  const std::string file = file_of(initializer("y", {2}, {1, 2}) + output("y"));
  CHECK(elements_of(model_of(file).run({})[0]) == std::vector<float>{1, 2});
  for (size_t size = 0; size < file.size(); ++size)
    check_failure(thrown_by([&] { model_of(file.substr(0, size)); }), ErrorCode::INVALID_VALUE,
                  "an ONNX model");
  check_failure(thrown_by([] { Model::from_bytes(nullptr, 1); }), ErrorCode::INVALID_VALUE,
                "got null");
}

TEST_CASE("what poll throws stops a loop") {
  const std::string body =
      input("i") + input("on") + input("a") + node("Neg", {"a"}, "b") + output("on") + output("b");
  const Model model =
      model_of(file_of(input("x") + node("Loop", {"", "", "x"}, "y", body) + output("y")));
  const Tensor x = floats({1}, {1});
  int polls = 0;
  const auto poll = [&polls] {
    if (++polls == 5) throw polls;
  };
  CHECK_THROWS_AS(model.run({{"x", &x}}, poll), int);
  CHECK(polls == 5);
}

// Some emulated machines have no folder to write in.
TEST_SUITE("process") {
  TEST_CASE("a model outlives its file") {
    char path[] = "/tmp/lanewise-model-XXXXXX";
    const int descriptor = mkstemp(path);
    const std::string file = layer_file();
    REQUIRE(write(descriptor, file.data(), file.size()) == static_cast<ssize_t>(file.size()));
    close(descriptor);
    const Model model = Model::load(path);
    std::remove(path);
    CHECK(is_layer(model, 2));
    CHECK(holds_in_child([&] { return is_layer(model, 3); }));
    check_failure(thrown_by([&] { Model::load(path); }), ErrorCode::LOAD_FAILED, path);
  }
}

}  // namespace
}  // namespace lanewise::test
