// A residual block: a convolution, then add, batch norm and ReLU in one pass, then a max pool.

#include <lanewise/lanewise.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

namespace lw = lanewise;

namespace {

constexpr int64_t kSide = 16;
constexpr int64_t kChannels = 32;

std::vector<float> wave(int64_t count, float frequency) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = std::sin(frequency * static_cast<float>(i));
  return values;
}

}  // namespace

int main() {
  const auto image = wave(kSide * kSide * kChannels, 0.1F);
  const auto filters = wave(kChannels * kChannels * 9, 0.7F);
  const auto scale = wave(kChannels, 0.3F);
  const auto shift = wave(kChannels, 1.1F);

  // Shapes are (N, C, H, W) whatever the layout. These strides make it channels-last.
  const lw::Strides channels_last{4 * kSide * kSide * kChannels, 4, 4 * kSide * kChannels,
                                  4 * kChannels};
  const auto x = lw::Tensor::wrap(image.data(), {1, kChannels, kSide, kSide}, channels_last);
  auto weights = lw::Tensor::wrap(filters.data(), {kChannels, kChannels, 3, 3});
  weights.info()->set_are_values_constant(true);  // So they are packed once.
  const auto mul = lw::Tensor::wrap(scale.data(), {kChannels});
  const auto add = lw::Tensor::wrap(shift.data(), {kChannels});

  lw::Tensor features;  // `configure` fills in their shapes and types.
  lw::Tensor pooled;
  lw::NEConvolutionLayer convolution;
  convolution.configure(&x, &weights, nullptr, &features, lw::PadStrideInfo(1, 1, 1, 1));
  lw::NEAddMulAdd residual;
  residual.configure(&features, &x, &mul, &add, nullptr, &features, lw::ConvertPolicy::SATURATE,
                     lw::ActivationLayerInfo::ActivationFunction::RELU, /*axis=*/1);
  lw::NEPoolingLayer pooling;
  pooling.configure(&features, &pooled, {lw::PoolingType::MAX, 2, lw::PadStrideInfo(2, 2)});
  features.allocate();
  pooled.allocate();

  convolution.run();
  residual.run();
  pooling.run();

  const auto pixel = [&](int64_t row, int64_t col, int64_t channel) -> double {
    const bool is_inside = std::min(row, col) >= 0 && std::max(row, col) < kSide;
    return is_inside ? image[(((row * kSide) + col) * kChannels) + channel] : 0;
  };
  const auto feature = [&](int64_t row, int64_t col, int64_t channel) {
    double sum = pixel(row, col, channel);
    for (int64_t i = 0; i < kChannels * 9; ++i)
      sum += filters[(channel * kChannels * 9) + i] *
             pixel(row + (i / 3 % 3) - 1, col + (i % 3) - 1, i / 9);
    return std::max((sum * scale[channel]) + shift[channel], 0.0);
  };
  const float* result = pooled.data<float>();  // Channels-last too.
  int64_t wrong = 0;
  for (int64_t row = 0; row < kSide; row += 2) {
    for (int64_t col = 0; col < kSide; col += 2) {
      for (int64_t c = 0; c < kChannels; ++c) {
        const double expected = std::max({feature(row, col, c), feature(row, col + 1, c),
                                          feature(row + 1, col, c), feature(row + 1, col + 1, c)});
        wrong += !(std::abs(*result++ - expected) < 1e-4);
      }
    }
  }
  std::cout << wrong << " of " << pooled.info()->num_elements()
            << " results differ from a plain loop\n";
  return wrong == 0 ? 0 : 1;
}
