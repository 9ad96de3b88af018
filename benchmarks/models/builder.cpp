// The jobs of builder.py, through ModelBuilder and as plain loops. That script calls these.

#include <lanewise/lanewise.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace lw = lanewise;

namespace {

constexpr int64_t kUnknown = lw::ModelBuilder::kUnknown;
constexpr float kMean[] = {0.485F, 0.456F, 0.406F};
constexpr float kDeviation[] = {0.229F, 0.224F, 0.225F};

lw::Model image_model() {
  using List = std::vector<int64_t>;
  const lw::Primitive to_rgb(
      "Slice", {{"starts", List{2}}, {"ends", List{-4}}, {"axes", List{2}}, {"steps", List{-1}}});
  const lw::Primitive to_planes("Transpose", {{"axes", List{2, 0, 1}}});
  lw::ModelBuilder b;
  const auto image = b.input("image", {kUnknown, kUnknown, 3}, lw::DataType::U8);
  const auto x = b.cast(b.apply(to_rgb, {image}), lw::DataType::F32) / 255;
  const auto mean = b.constant(lw::Tensor::wrap(kMean, {3}));
  const auto deviation = b.constant(lw::Tensor::wrap(kDeviation, {3}));
  return b.build({b.apply(to_planes, {(x - mean) / deviation})});
}

lw::Model residual_model(const float* scale, const float* shift, int64_t channels) {
  lw::ModelBuilder b;
  const auto branch = b.input("branch", {kUnknown, channels}, lw::DataType::F32);
  const auto shortcut = b.input("shortcut", {kUnknown, channels}, lw::DataType::F32);
  const auto scaled = (branch + shortcut) * b.constant(lw::Tensor::wrap(scale, {channels}));
  const auto shifted = scaled + b.constant(lw::Tensor::wrap(shift, {channels}));
  return b.build({b.apply(lw::Primitive("Relu"), {shifted})});
}

/// The median of some warm calls, in seconds.
template <class Call>
double seconds_of(int calls, const Call& call) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> seconds(calls);
  for (double& each : seconds) {
    const auto start = Clock::now();
    call();
    each = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

double time_model(const lw::Model& model, const lw::Model::Feeds& feeds, int calls, float* result) {
  {
    const std::vector<lw::Tensor> first = model.run(feeds);
    std::copy_n(first[0].data<const float>(), first[0].info()->num_elements(), result);
  }
  return seconds_of(calls, [&] { model.run(feeds); });
}

}  // namespace

// Each writes its result, and gives its time. A plain loop allocates nothing, and has one thread.
extern "C" {

double image_built(int calls, float* result, const uint8_t* image, int height, int width) {
  const auto tensor = lw::Tensor::wrap(image, {height, width, 3});
  return time_model(image_model(), {{"image", &tensor}}, calls, result);
}

double image_plain(int calls, float* __restrict result, const uint8_t* image, int height,
                   int width) {
  const int64_t pixels = int64_t{height} * width;
  return seconds_of(calls, [&] {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int c = 0; c < 3; ++c) {
        const float x = static_cast<float>(image[(3 * pixel) + 2 - c]) / 255;
        result[(c * pixels) + pixel] = (x - kMean[c]) / kDeviation[c];
      }
    }
  });
}

double residual_built(int calls, float* result, const float* branch, const float* shortcut,
                      const float* scale, const float* shift, int pixels, int channels) {
  const auto x1 = lw::Tensor::wrap(branch, {pixels, channels});
  const auto x2 = lw::Tensor::wrap(shortcut, {pixels, channels});
  return time_model(residual_model(scale, shift, channels), {{"branch", &x1}, {"shortcut", &x2}},
                    calls, result);
}

double residual_plain(int calls, float* __restrict result, const float* branch,
                      const float* shortcut, const float* scale, const float* shift, int pixels,
                      int channels) {
  return seconds_of(calls, [&] {
    for (int64_t row = 0; row < int64_t{pixels} * channels; row += channels) {
      for (int c = 0; c < channels; ++c)
        result[row + c] =
            std::max(((branch[row + c] + shortcut[row + c]) * scale[c]) + shift[c], 0.0F);
    }
  });
}

}  // extern "C"
