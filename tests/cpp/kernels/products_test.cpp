// Matmul, convolution and their kin. The Python tests and the fuzzer hold them to references; these
// check windows, packed constants and the functions.

#include <list>

#include "kernels/conv/cpu_conv_kernel.h"
#include "ops/common/built_in.h"
#include "registry/node.h"
#include "runtime/memory/workspace.h"
#include "support/allocations.h"
#include "support/array.h"
#include "support/numbers.h"
#include "support/random.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

struct Case {
  Primitive op;
  std::vector<TensorShape> shapes;
  /// What `describe` says of constant weights.
  const char* method = "";
};

std::vector<Case> cases() {
  const Primitive matmul("MatMul");
  const Primitive fast("Conv", {{"padding", 1}, {"fast_math", true}, {"activation", "relu"}});
  return {
      {matmul, {{2, 13, 21}, {21, 70}}},
      {matmul, {{3, 800}, {2, 800, 5}}},
      {matmul, {{2, 40}, {40, 300}}},
      {matmul, {{3, 9, 70}, {70}}},
      {Primitive("Conv", {{"padding", 1}, {"stride", 2}, {"groups", 2}}),
       {{2, 6, 9, 8}, {38, 3, 3, 2}, {38}}},
      {Primitive("Conv", {{"activation", "gelu"}}), {{2, 5, 4, 9}, {7, 5, 1, 1}, {7}}},
      {Primitive("Conv", {{"padding", 2}, {"groups", 9}}),
       {{1, 9, 5, 19}, {18, 1, 3, 3}, {18}},
       "depthwise"},
      {Primitive("Conv", {{"padding", 1}, {"groups", 37}}), {{1, 37, 6, 9}, {37, 1, 3, 3}, {37}}},
      {Primitive("Conv", {{"padding", 1}, {"stride", 2}, {"groups", 37}}),
       {{1, 37, 7, 8}, {37, 1, 3, 3}, {37}}},
      {fast, {{1, 32, 9, 9}, {150, 32, 3, 3}}, "Winograd"},
      {fast, {{1, 32, 15, 16}, {35, 32, 3, 3}, {35}}, "Winograd"},
      {fast, {{1, 48, 6, 6}, {48, 48, 3, 3}}},
      {Primitive("ConvTranspose", {{"stride", {3, 2}}, {"dilation", 2}}),
       {{1, 3, 4, 5}, {3, 6, 2, 3}, {6}}},
      {Primitive("ConvTranspose", {{"stride", {2, 3}}, {"groups", 2}}),
       {{1, 6, 4, 5}, {6, 7, 5, 4}}},
      {Primitive("ConvTranspose", {{"stride", 2}, {"groups", 17}}), {{1, 17, 4, 5}, {17, 2, 3, 4}}},
      {Primitive("MaxPool", {{"size", 3}, {"stride", 2}, {"padding", 1}}), {{1, 17, 27, 26}}},
      {Primitive("AvgPool", {{"size", 3}, {"padding", 1}, {"ceil_mode", true}}), {{2, 3, 8, 41}}},
      {Primitive("Attention", {{"causal", true}}),
       {{2, 70, 4}, {1, 140, 4}, {1, 140, 7}, {70, 140}}},
      {Primitive("Attention", {{"causal", true}}),
       {{9, 1, 4}, {3, 140, 4}, {3, 140, 7}, {9, 1, 140}}},
      {Primitive("Resize", {{"size", {7, 50}}, {"axes", {0, 1}}, {"antialias", true}}),
       {{30, 21, 3}}},
      {Primitive("Resize", {{"size", {7, 50}}, {"axes", {0, 1}}, {"mode", "nearest"}}),
       {{30, 21, 3}}},
      {Primitive("Resize", {{"size", {7, 9}}, {"axes", {0, 1}}}), {{30, 90, 3}}},
      {Primitive("TopK", {{"k", 9}}), {{5, 200}}},
  };
}

void check_partition(const Case& each, Random& random, bool has_constants) {
  INFO(each.op.name(), " ", each.op.GetAttrsText());
  const auto info_for = [&](const TensorShape& shape, DataType type, bool is_input) {
    return random.one_in(2)
               ? TensorInfo(shape, type)
               : strided_info(shape, type,
                              random.strides(shape, data_size_from_type(type), is_input));
  };
  std::vector<TensorDesc> descs;
  for (const TensorShape& shape : each.shapes) descs.emplace_back(shape, DataType::F32);
  Node node(each.op);
  const std::vector<TensorDesc> outputs = node.infer(descs)->outputs;
  std::vector<TensorInfo> infos;
  for (const TensorDesc& output : outputs)
    infos.push_back(info_for(*output.shape, output.data_type, false));
  for (const TensorShape& shape : each.shapes)
    infos.push_back(info_for(shape, DataType::F32, true));
  infos[outputs.size() + (each.shapes.size() > 1 ? 1 : 0)].set_are_values_constant(has_constants);
  const auto kernel = node.op().built_in->configure({*node.primitive(), infos, outputs.size()});
  if (has_constants) CHECK(kernel->describe().find(each.method) != std::string::npos);

  std::list<Array> arrays;
  ITensorPack pack;
  for (size_t k = 0; k < infos.size(); ++k) {
    Array& array = arrays.emplace_back(
        infos[k], random.pick({Placement::kAfterGuard, Placement::kBeforeGuard}));
    Numbers values(infos[k].num_elements());
    for (Number& value : values) value = random.real(-2, 2);
    if (k >= outputs.size()) array.assign(bytes_of(values, DataType::F32));
    pack.add_tensor(kernel->operands()[k].slot, &array);
  }
  const std::vector<Tensor> workspace = add_workspace(*kernel, pack);
  kernel->prepare(pack);
  Array& result = arrays.front();
  const Bytes blank = result.storage();
  default_scheduler().schedule_op(kernel.get(), {}, kernel->window(), pack);
  const Bytes whole = result.storage();
  REQUIRE(whole != blank);

  if (has_constants && kernel->describe().find("Winograd") == std::string::npos) {
    // Packing changes no bit.
    ITensorPack fresh;
    size_t k = 0;
    for (Array& array : arrays) fresh.add_tensor(kernel->operands()[k++].slot, &array);
    result.restore(blank);
    kernel->run_op(fresh, kernel->window(), {});
    REQUIRE(result.storage() == whole);
  }

  result.restore(blank);
  Bytes expected = blank;
  for (const Window& part : random.partition(kernel->window())) {
    kernel->run_op(pack, part, {});
    for (const int64_t offset : result.offsets(part))
      std::copy_n(&whole[offset], sizeof(float), &expected[offset]);
    REQUIRE(result.storage() == expected);
  }
}

TEST_CASE("any partition of a product's window gives the same bits, and writes nothing else") {
  Random random(1);
  on_each_isa([&] {
    for (const Case& each : cases()) {
      for (const bool has_constants : {false, true}) check_partition(each, random, has_constants);
    }
  });
}

TEST_CASE("constant weights are packed once, others are read afresh, and no run allocates") {
  for (const bool is_constant : {false, true}) {
    const float x[] = {1, 2};
    float weights[] = {1, 0, 0, 1, 1, 1};
    float y[3] = {};
    const Tensor input = Tensor::wrap(x, {1, 2});
    Tensor matrix = Tensor::wrap(weights, {3, 2});
    Tensor output = Tensor::wrap(y, {1, 3});
    matrix.info()->set_are_values_constant(is_constant);
    NEFullyConnectedLayer layer;
    layer.configure(&input, &matrix, nullptr, &output);
    layer.run();
    CHECK(std::vector(y, y + 3) == std::vector<float>{1, 2, 3});
    weights[0] = 7;
    CHECK(allocations_during([&] { layer.run(); }) == 0);
    CHECK(y[0] == (is_constant ? 1 : 7));
  }
}

TEST_CASE("a convolution's border is its halo") {
  const TensorInfo x({1, 2, 8, 8}, DataType::F32);
  const TensorInfo weights({4, 2, 3, 5}, DataType::F32);
  TensorInfo y;
  CpuConvKernel kernel;
  kernel.configure(&x, &weights, nullptr, &y, {{{1}, {1}, {1, 3}, {2, 4}}});
  const BorderSize border = kernel.border_size();
  CHECK(std::vector{border.top, border.bottom, border.left, border.right} ==
        std::vector<unsigned>{1, 2, 3, 4});
}

TEST_CASE("the layers name what they refuse") {
  const TensorInfo x({1, 2, 8, 8}, DataType::F32);
  const TensorInfo weights({4, 3, 3, 3}, DataType::F32);
  const TensorInfo none;
  constexpr ErrorCode kValue = ErrorCode::INVALID_VALUE;
  check_failure(NEConvolutionLayer::validate(&x, &weights, nullptr, &none, {}), kValue,
                "3 channels");
  check_failure(NEConvolutionLayer::validate(&x, nullptr, nullptr, &none, {}), kValue, "weight");
  check_failure(NEMatMul::validate(&x, &weights, &none), kValue, "columns");
  check_failure(NEFullyConnectedLayer::validate(&x, &weights, nullptr, &none), kValue, "2 axes");
  check_failure(NEPoolingLayer::validate(&x, &none, {PoolingType::MAX, 9}), kValue, "no larger");
  check_failure(NEScale::validate(&x, &none, {}), kValue, "out");
}

}  // namespace
}  // namespace lanewise::test
