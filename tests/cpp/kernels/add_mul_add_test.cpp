#include <cmath>

#include "support/problems.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

DataType random_coefficient_type(Random& random, DataType type) {
  if (random.one_in(2)) return type == DataType::F64 ? type : DataType::F32;
  if (!is_data_type_quantized(type) || random.one_in(4)) {
    return random.pick({DataType::F16, DataType::BFLOAT16, DataType::F32});
  }
  return random.pick(
      {DataType::QASYMM8, DataType::QASYMM8_SIGNED, DataType::QASYMM16, DataType::QASYMM16_SIGNED});
}

ActivationLayerInfo random_clamp(Random& random) {
  return random.pick<ActivationLayerInfo>({{},
                                           Activation::RELU,
                                           Activation::BOUNDED_RELU,
                                           {Activation::BOUNDED_RELU, 0},
                                           {Activation::LU_BOUNDED_RELU, 2.3, -0.7},
                                           {Activation::LU_BOUNDED_RELU, -0.0, -INFINITY},
                                           {Activation::LU_BOUNDED_RELU, INFINITY, 1.5}});
}

AddMulAddCall random_call(Random& random) {
  const DataType type = random.pick(kAddMulAddTypes);
  const TensorInfo dense(random.shape(random.pick({200, 5000, 30000}), 1), type);
  const auto rank = static_cast<int>(dense.num_dimensions());
  AddMulAddCall call;
  call.axis = static_cast<int>(random.between(-rank, rank - 1));
  call.activation = random_clamp(random);
  call.is_in_place = random.one_in(6);

  // Tensors of one layout take the direct paths, which independent draws would seldom reach.
  const bool share_layout = random.one_in(2);
  const TensorInfo shared = with_random_strides(random, dense, false);
  const auto layout = [&](bool is_input) {
    return share_layout ? shared : with_random_strides(random, dense, is_input);
  };
  call.x1 = layout(!call.is_in_place);
  call.x2 = layout(!call.is_in_place);
  call.out = layout(false);
  if (random.one_in(2)) call.sum = layout(false);

  const bool are_constant = random.one_in(2);
  for (TensorInfo* vector : {&call.mul, &call.add}) {
    const int64_t channels = dense.tensor_shape()[(call.axis + rank) % rank];
    *vector =
        with_random_strides(random, {{channels}, random_coefficient_type(random, type)}, true);
    vector->set_are_values_constant(are_constant);
  }
  return call;
}

AddMulAddCall dense_call(const TensorShape& shape, DataType type, int axis) {
  const TensorInfo data(shape, type);
  const TensorInfo vector({shape[axis]}, type);
  return {data, data, vector, vector, data, data, Activation::RELU, axis};
}

/// Checks the result for one value of each input, repeated to fill both body and tail.
void check_result(const TensorInfo& like, const Values& inputs, ActivationLayerInfo activation,
                  double expected) {
  constexpr int64_t kLength = 131;
  const TensorInfo info({kLength}, like.data_type(), like.quantization_info());
  const TensorInfo vector({kLength}, DataType::F32);
  Array x1(info), x2(info), mul(vector), add(vector), out(info);
  auto value = inputs.begin();
  for (Array* input : {&x1, &x2, &mul, &add}) {
    input->assign(encode(*input->info(), Values(kLength, *value++)));
  }
  on_each_isa([&] {
    NEAddMulAdd function;
    function.configure(&x1, &x2, &mul, &add, nullptr, &out, ConvertPolicy::SATURATE, activation);
    function.run();
    for (const double result : values_of(out)) {
      CAPTURE(result);
      CAPTURE(expected);
      REQUIRE((std::isnan(expected)
                   ? std::isnan(result)
                   : result == expected && std::signbit(result) == std::signbit(expected)));
    }
  });
}

TEST_CASE("add_mul_add matches the reference on random types, shapes, strides and windows") {
  Random random(1);
  for (int i = 0; i < scaled(1000); ++i) {
    add_mul_add_problem(random, random_call(random)).check_every_way();
  }
}

TEST_CASE("add_mul_add joins short rows, and converts long vectors in batches") {
  Random random(2);
  for (const DataType type : kAddMulAddTypes) {
    for (const TensorShape& shape : {TensorShape{1500, 3}, {3, 1500}, {240, 70}, {2, 4500}}) {
      add_mul_add_problem(random, dense_call(shape, type, 1)).check_whole();
    }
  }
}

TEST_CASE("add_mul_add gives the same bits on any number of threads" *
          doctest::test_suite("large")) {
  Random random(3);
  for (const DataType type : kAddMulAddTypes) {
    for (const int axis : {1, 3}) {
      Problem problem = add_mul_add_problem(random, dense_call({2, 37, 41, 43}, type, axis));
      for (const int threads : {2, 3, 7}) problem.check_threads(threads, false);
    }
  }
}

TEST_CASE("add_mul_add keeps NaN and infinity through a clamp, and orders -0 below +0") {
  for (const DataType type : {DataType::F16, DataType::BFLOAT16, DataType::F32, DataType::F64}) {
    const TensorInfo like({}, type);
    check_result(like, {INFINITY, -INFINITY, 1, 0}, Activation::RELU, NAN);
    check_result(like, {NAN, 1, 1, 0}, Activation::BOUNDED_RELU, NAN);
    check_result(like, {INFINITY, 1, 1, 0}, Activation::RELU, INFINITY);
    check_result(like, {INFINITY, 1, -1, 0}, {}, -INFINITY);
    check_result(like, {-0.0, -0.0, 1, -0.0}, {}, -0.0);
    check_result(like, {-0.0, -0.0, 1, -0.0}, Activation::RELU, 0.0);
  }
}

TEST_CASE("add_mul_add rounds a half type once, and never fuses the multiply with the add") {
  check_result({{}, DataType::F16}, {60000, 60000, 0.25, 0}, {}, 30000);
  check_result({{}, DataType::BFLOAT16}, {2, 0, 1, 0x1p-7}, {}, 2);
  check_result({{}, DataType::BFLOAT16}, {2, 0, 1, 0x3p-7}, {}, 2 + 0x1p-5);
  check_result({{}, DataType::F32}, {1, 0x1p-12, 1 + 0x1p-12, -1}, {}, 0x1p-11);
}

TEST_CASE("quantized add_mul_add rounds ties to even, saturates, and takes NaN to the zero point") {
  const TensorInfo like({}, DataType::QASYMM8, QuantizationInfo(2, 3));
  const Values ties = {-5, -3, -1, 1, 3, 5, 7};
  const Values codes = {1, 1, 3, 3, 5, 5, 7};
  for (size_t i = 0; i < ties.size(); ++i) {
    check_result(like, {0, 0, 1, ties[i]}, {}, (codes[i] - 3) * 2);
  }
  check_result(like, {2, 2, 1e30, 0}, {}, (255 - 3) * 2);
  check_result(like, {2, 2, -INFINITY, 0}, {}, (0 - 3) * 2);
  check_result(like, {2, 2, NAN, 0}, {}, 0);
  check_result(like, {2, 2, NAN, 0}, {Activation::LU_BOUNDED_RELU, 20, 10}, 0);
}

}  // namespace
}  // namespace lanewise::test
