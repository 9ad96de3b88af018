// Products of 8-bit codes, against sums in int64. Emulators run these for each way to sum bytes.

#include "support/array.h"
#include "support/random.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// Codes at the ends of their range or anywhere in it.
struct CodeArray {
  CodeArray(Random& random, const TensorShape& shape, int64_t channels, Placement placement)
      : is_signed(random.one_in(2)),
        array(TensorInfo(shape, is_signed ? DataType::QASYMM8_SIGNED : DataType::QASYMM8),
              placement) {
    const int lowest = is_signed ? -128 : 0;
    const bool is_extreme = random.one_in(2);
    Bytes bytes;
    for (int64_t i = 0; i < array.info()->num_elements(); ++i) {
      codes.push_back(lowest + (is_extreme ? random.pick({0, 255, 255}) : random.between(0, 255)));
      bytes.push_back(static_cast<uint8_t>(codes.back()));
    }
    array.assign(bytes);
    const bool is_symmetric = !random.one_in(3);
    for (int64_t i = 0; i < channels; ++i)
      zeros.push_back(lowest +
                      (is_symmetric && channels > 1 ? 128 : random.pick({0, 128, 255, 77})));
    array.info()->set_quantization_info(
        channels == 1 ? QuantizationInfo(1, zeros[0])
                      : QuantizationInfo(std::vector(channels, 1.0F), zeros, 0));
    array.info()->set_are_values_constant(random.one_in(2));
  }

  bool is_signed;
  Array array;
  std::vector<int64_t> codes;
  std::vector<int32_t> zeros;
};

void check_sums(IFunction& layer, const Array& sums, const std::vector<int64_t>& expected) {
  layer.run();
  const auto* const first = reinterpret_cast<const int32_t*>(sums.buffer());
  CHECK(std::vector<int64_t>(first, first + expected.size()) == expected);
}

// The extents end inside and on the edges of AMX's tiles, and the greatest depths take two blocks.

void check_product(Random& random, Placement placement) {
  const int64_t depth = random.pick({1, 7, 64, 72, 301, 3100});
  const int64_t rows = random.pick({1, 5, 16, 17, 32, depth < 1000 ? 147 : 2});
  const int64_t cols = random.pick({2, 16, 17, 48, 70});
  const CodeArray x(random, {rows, depth}, 1, placement);
  const CodeArray weights(random, {cols, depth}, cols, placement);
  std::vector<int64_t> expected(rows * cols);
  for (int64_t at = 0; at < rows * cols; ++at) {
    for (int64_t k = 0; k < depth; ++k)
      expected[at] += (x.codes[(at / cols * depth) + k] - x.zeros[0]) *
                      (weights.codes[(at % cols * depth) + k] - weights.zeros[at % cols]);
  }
  Array sums(TensorInfo({rows, cols}, DataType::S32), placement);
  NEFullyConnectedLayer layer;
  layer.configure(&x.array, &weights.array, nullptr, &sums);
  check_sums(layer, sums, expected);
}

/// By filters of 3 x 3.
void check_convolution(Random& random, Placement placement) {
  const int64_t inputs = random.pick({1, 3, 8, 64, 348});
  const int64_t side = random.pick({1, 5, inputs < 64 ? 13 : 6});
  const int64_t filters = random.pick({2, 19, inputs < 64 ? 70 : 3});
  const CodeArray x(random, {1, inputs, side, side}, 1, placement);
  const CodeArray weights(random, {filters, inputs, 3, 3}, filters, placement);
  std::vector<int64_t> expected(filters * side * side);
  for (int64_t at = 0; at < filters * side * side; ++at) {
    const int64_t filter = at / side / side;
    for (int64_t tap = 0; tap < inputs * 9; ++tap) {
      const int64_t row = (at / side % side) + (tap / 3 % 3) - 1;
      const int64_t col = (at % side) + (tap % 3) - 1;
      if (std::min(row, col) < 0 || std::max(row, col) >= side) continue;
      expected[at] += (x.codes[(((tap / 9 * side) + row) * side) + col] - x.zeros[0]) *
                      (weights.codes[(filter * inputs * 9) + tap] - weights.zeros[filter]);
    }
  }
  Array sums(TensorInfo({1, filters, side, side}, DataType::S32), placement);
  NEConvolutionLayer layer;
  layer.configure(&x.array, &weights.array, nullptr, &sums, PadStrideInfo(1, 1, 1, 1));
  check_sums(layer, sums, expected);
}

TEST_SUITE("bytes") {
  TEST_CASE("a fully connected layer of codes is exact") {
    Random random(1);
    on_each_isa([&] {
      for (int round = 0; round < 60; ++round) check_product(random, Placement::kHeap);
    });
  }

  TEST_CASE("a convolution of codes is exact, and pads with the zero point") {
    Random random(2);
    on_each_isa([&] {
      for (int round = 0; round < 30; ++round) check_convolution(random, Placement::kHeap);
    });
  }
}

TEST_CASE("products of codes stay inside their tensors" * doctest::test_suite("guard-pages")) {
  Random random(3);
  on_each_isa([&] {
    for (int round = 0; round < 30; ++round) {
      const Placement placement = random.pick({Placement::kAfterGuard, Placement::kBeforeGuard});
      check_product(random, placement);
      check_convolution(random, placement);
    }
  });
}

}  // namespace
}  // namespace lanewise::test
