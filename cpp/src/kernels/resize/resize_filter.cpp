#include "kernels/resize/resize_filter.h"

#include <algorithm>
#include <cmath>

namespace lanewise {

ResizeGeometry ResizeGeometry::usual(int64_t input, int64_t output, bool antialiases,
                                     bool aligns_corners) {
  const int64_t ends = aligns_corners ? 1 : 0;
  const double scale =
      output > ends ? static_cast<double>(input - ends) / static_cast<double>(output - ends) : 0;
  const double centred = (scale - 1) / 2;
  // With antialiasing, PyTorch aligns the scale alone, and takes Pillow's kernel for OpenCV's.
  if (antialiases) return {scale, centred, std::max(scale, 1.0), -0.5, true};
  return {scale, aligns_corners ? 0 : centred};
}

ResizeFilter::ResizeFilter(int64_t input, int64_t output, ResizeMode mode,
                           const ResizeGeometry& geometry)
    : input_(input),
      output_(output),
      mode_(mode),
      geometry_(geometry),
      radius_(geometry.width * (mode == ResizeMode::kCubic ? 2 : 1)) {}

int64_t ResizeFilter::nearest(int64_t output) const {
  // In integers, since a centre often falls exactly between two pixels.
  return static_cast<int64_t>(static_cast<uint64_t>((2 * output) + 1) * input_ / (2 * output_));
}

int64_t ResizeFilter::reach(int64_t outputs) const {
  return std::min(
      input_,
      static_cast<int64_t>((static_cast<double>(outputs - 1) * geometry_.scale) + (2 * radius_)) +
          2);
}

double ResizeFilter::weight_at(double distance) const {
  const double x = std::abs(distance) / geometry_.width;
  if (mode_ == ResizeMode::kLinear) return std::max(1 - x, 0.0);
  const double a = geometry_.cubic;
  if (x < 1) return ((((a + 2) * x) - (a + 3)) * x * x) + 1;
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

template <class T>
ukernels::Footprint ResizeFilter::weigh(int64_t output, T* weights) const {
  const double centre = (static_cast<double>(output) * geometry_.scale) + geometry_.shift;
  const auto low = static_cast<int64_t>(std::floor(centre - radius_)) + 1;
  const auto high = static_cast<int64_t>(std::ceil(centre + radius_)) - 1;
  const int64_t first = std::clamp<int64_t>(low, 0, input_ - 1);
  const int64_t count = std::clamp<int64_t>(high, 0, input_ - 1) + 1 - first;
  std::fill_n(weights, count, T{0});
  const bool excludes = geometry_.excludes_outside;
  double total = 0;
  for (int64_t at = excludes ? first : low; at <= (excludes ? first + count - 1 : high); ++at) {
    const double weight = weight_at(static_cast<double>(at) - centre);
    weights[std::clamp<int64_t>(at - first, 0, count - 1)] += static_cast<T>(weight);
    total += weight;
  }
  for (int64_t i = 0; i < count && (excludes || geometry_.width != 1); ++i)
    weights[i] = static_cast<T>(weights[i] / total);
  return {first, count};
}

template ukernels::Footprint ResizeFilter::weigh(int64_t, float*) const;
template ukernels::Footprint ResizeFilter::weigh(int64_t, double*) const;

}  // namespace lanewise
