// Products of 8-bit codes, against sums in int64. Emulators run these for each way to sum bytes.

#include "support/array.h"
#include "support/random.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// Codes at the ends of their range or anywhere in it.
struct CodeArray {
  CodeArray(Random& random, const TensorShape& shape, int64_t channels)
      : is_signed(random.one_in(2)),
        array(TensorInfo(shape, is_signed ? DataType::QASYMM8_SIGNED : DataType::QASYMM8)) {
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

void check_sums(IFunction& layer, Tensor& sums, const std::vector<int64_t>& expected) {
  sums.allocate();
  layer.run();
  const int32_t* const first = sums.data<int32_t>();
  CHECK(std::vector<int64_t>(first, first + expected.size()) == expected);
}

TEST_SUITE("bytes") {
  TEST_CASE("a fully connected layer of codes is exact") {
    Random random(1);
    on_each_isa([&] {
      for (int round = 0; round < 30; ++round) {
        const int64_t rows = random.pick({1, 5, 14});
        const int64_t depth = random.pick({1, 7, 64, 301});
        const int64_t cols = random.pick({2, 17, 70});
        const CodeArray x(random, {rows, depth}, 1);
        const CodeArray weights(random, {cols, depth}, cols);
        std::vector<int64_t> expected(rows * cols);
        for (int64_t at = 0; at < rows * cols; ++at) {
          for (int64_t k = 0; k < depth; ++k)
            expected[at] += (x.codes[(at / cols * depth) + k] - x.zeros[0]) *
                            (weights.codes[(at % cols * depth) + k] - weights.zeros[at % cols]);
        }
        Tensor sums(TensorInfo({rows, cols}, DataType::S32));
        NEFullyConnectedLayer layer;
        layer.configure(&x.array, &weights.array, nullptr, &sums);
        check_sums(layer, sums, expected);
      }
    });
  }

  TEST_CASE("a convolution of codes is exact, and pads with the zero point") {
    Random random(2);
    on_each_isa([&] {
      for (int round = 0; round < 20; ++round) {
        constexpr int64_t kSide = 5;
        const int64_t inputs = random.pick({1, 3, 8});
        const int64_t filters = random.pick({2, 19});
        const CodeArray x(random, {1, inputs, kSide, kSide}, 1);
        const CodeArray weights(random, {filters, inputs, 3, 3}, filters);
        std::vector<int64_t> expected(filters * kSide * kSide);
        for (int64_t at = 0; at < filters * kSide * kSide; ++at) {
          const int64_t filter = at / kSide / kSide;
          for (int64_t tap = 0; tap < inputs * 9; ++tap) {
            const int64_t row = (at / kSide % kSide) + (tap / 3 % 3) - 1;
            const int64_t col = (at % kSide) + (tap % 3) - 1;
            if (std::min(row, col) < 0 || std::max(row, col) >= kSide) continue;
            expected[at] += (x.codes[(((tap / 9 * kSide) + row) * kSide) + col] - x.zeros[0]) *
                            (weights.codes[(filter * inputs * 9) + tap] - weights.zeros[filter]);
          }
        }
        Tensor sums(TensorInfo({1, filters, kSide, kSide}, DataType::S32));
        NEConvolutionLayer layer;
        layer.configure(&x.array, &weights.array, nullptr, &sums, PadStrideInfo(1, 1, 1, 1));
        check_sums(layer, sums, expected);
      }
    });
  }
}

}  // namespace
}  // namespace lanewise::test
