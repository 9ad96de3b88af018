// The end of a residual block (add, batch norm, ReLU), a mask, and a change from NHWC to NCHW.

#include <lanewise/lanewise.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

namespace lw = lanewise;

namespace {

constexpr int64_t kPixels = 56 * 56;
constexpr int64_t kChannels = 64;

std::vector<float> wave(int64_t count, float frequency) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = std::sin(frequency * static_cast<float>(i));
  return values;
}

}  // namespace

int main() {
  const auto branch = wave(kPixels * kChannels, 0.1F);
  const auto shortcut = wave(kPixels * kChannels, 0.7F);
  const auto scale = wave(kChannels, 0.3F);
  const auto shift = wave(kChannels, 1.1F);
  const float zero = 0;
  std::vector<float> planes(kChannels * kPixels);
  std::vector<uint8_t> keep(kPixels);
  for (int64_t pixel = 0; pixel < kPixels; ++pixel) keep[pixel] = pixel % 5 != 0;

  const lw::TensorShape shape{kPixels, kChannels};
  const auto x1 = lw::Tensor::wrap(branch.data(), shape);
  const auto x2 = lw::Tensor::wrap(shortcut.data(), shape);
  const auto mul = lw::Tensor::wrap(scale.data(), {kChannels});
  const auto add = lw::Tensor::wrap(shift.data(), {kChannels});
  const auto mask = lw::Tensor::wrap(keep.data(), {kPixels});
  // Strides are in bytes. Zero strides repeat an element, and swapped ones transpose.
  const auto zeros = lw::Tensor::wrap(&zero, shape, {0, 0});
  auto output = lw::Tensor::wrap(planes.data(), shape, {4, 4 * kPixels});

  lw::Tensor features;  // `configure` fills in its shape and type.
  lw::NEAddMulAdd residual;
  residual.configure(&x1, &x2, &mul, &add, nullptr, &features, lw::ConvertPolicy::SATURATE,
                     lw::ActivationLayerInfo::ActivationFunction::RELU);
  lw::NESelect masking;
  masking.configure(&mask, &features, &zeros, &features);
  lw::NEReshapeLayer to_planes;
  to_planes.configure(&features, &output);
  features.allocate();

  residual.run();
  masking.run();
  to_planes.run();

  int64_t wrong = 0;
  for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
    for (int64_t channel = 0; channel < kChannels; ++channel) {
      const int64_t i = (pixel * kChannels) + channel;
      const float normalised = ((branch[i] + shortcut[i]) * scale[channel]) + shift[channel];
      const float expected = keep[pixel] != 0 ? std::max(normalised, 0.0F) : 0;
      // Not ==, since a compiler may fuse the multiply and the add above.
      wrong += !(std::abs(planes[(channel * kPixels) + pixel] - expected) < 1e-6F);
    }
  }
  std::cout << "Lanewise " LANEWISE_VERSION " on " << to_string(lw::get_isa()) << ": " << wrong
            << " of " << planes.size() << " results differ from a plain loop\n";
  return wrong == 0 ? 0 : 1;
}
