#include "kernels/detection/cpu_roi_align_kernel.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.h"
#include "kernels/common/box_grid.h"

namespace lanewise {
namespace {

constexpr int64_t kMostSamples = 1024;

/// The two pixels that a sample blends along one axis. Both weights are 0 outside the image.
template <class T>
struct Sample {
  Sample(T position, int64_t extent) {
    if (!(position >= -1 && position <= static_cast<T>(extent))) return;
    position = std::clamp<T>(position, 0, extent - 1);
    pixels[0] = std::min(static_cast<int64_t>(position), extent - 1);
    pixels[1] = std::min(pixels[0] + 1, extent - 1);
    weights[1] = position - static_cast<T>(pixels[0]);
    weights[0] = 1 - weights[1];
  }

  int64_t pixels[2] = {};
  T weights[2] = {};
};

/// One axis of a region.
template <class T>
struct Bins {
  Bins(T low, T high, int64_t count, const CpuRoiAlignKernel::Options& options) {
    const T shift = options.is_half_pixel ? 0.5 : 0;
    start = (low * static_cast<T>(options.scale)) - shift;
    const T length = (high * static_cast<T>(options.scale)) - shift - start;
    size = (options.is_half_pixel ? length : std::max<T>(length, 1)) / static_cast<T>(count);
    const T wanted = options.samples > 0 ? static_cast<T>(options.samples) : std::ceil(size);
    if (!(wanted <= kMostSamples)) {
      throw Error(invalid_value("roi_align", "expected at most ", kMostSamples,
                                " samples along a bin, got ", wanted));
    }
    samples = static_cast<int64_t>(std::max<T>(wanted, 0));
  }

  T position(int64_t bin, int64_t sample) const {
    return start + (static_cast<T>(bin) * size) +
           ((static_cast<T>(sample) + T{0.5}) * size / static_cast<T>(samples));
  }

  T start;
  T size;
  int64_t samples;
};

}  // namespace

CpuRoiAlignKernel::CpuRoiAlignKernel(const std::vector<TensorInfo>& infos, const Options& options)
    // Four samples of four pixels are usual.
    : DenseKernel("roi_align", infos, 1, moving(infos[kOut].total_size()) * 16),
      options_(options) {}

template <class T>
void CpuRoiAlignKernel::pool(const KernelCall& call, int64_t region) const {
  const auto corner = [&](int64_t k) {
    return load_element<T>(call.origins[kRegions], (4 * region) + k);
  };
  const Bins<T> rows(corner(1), corner(3), extent(kOut, 1), options_);
  const Bins<T> cols(corner(0), corner(2), extent(kOut, 2), options_);
  const int64_t height = extent(kFeatures, 1);
  const int64_t width = extent(kFeatures, 2);
  const int64_t channels = extent(kFeatures, 3);
  const int64_t first_row = load_element<int64_t>(call.origins[kIndices], region) * height;
  const int64_t bins = extent(kOut, 1) * extent(kOut, 2);
  const int64_t samples = rows.samples * cols.samples;
  const bool takes_maximum = options_.takes_maximum && samples > 0;

  for (int64_t bin = 0; bin < bins; ++bin) {
    T* const out = reinterpret_cast<T*>(call.origins[kOut]) + (((region * bins) + bin) * channels);
    std::fill_n(out, channels, takes_maximum ? -std::numeric_limits<T>::infinity() : 0);
    for (int64_t sample = 0; sample < samples; ++sample) {
      const Sample<T> y(rows.position(bin / extent(kOut, 2), sample / cols.samples), height);
      const Sample<T> x(cols.position(bin % extent(kOut, 2), sample % cols.samples), width);
      for (int k = 0; k < 4; ++k) {
        const T weight = y.weights[k / 2] * x.weights[k % 2];
        const int64_t first =
            (((first_row + y.pixels[k / 2]) * width) + x.pixels[k % 2]) * channels;
        // The maximum is that of the weighted pixels, not of their sums, as in ONNX's own tests.
        for (int64_t channel = 0; channel < channels; ++channel) {
          const T part = weight * load_element<T>(call.origins[kFeatures], first + channel);
          out[channel] = takes_maximum ? std::max(out[channel], part) : out[channel] + part;
        }
      }
    }
    for (int64_t channel = 0; !takes_maximum && samples > 0 && channel < channels; ++channel)
      out[channel] /= static_cast<T>(samples);
  }
}

void CpuRoiAlignKernel::compute(const KernelCall& call) const {
  share_tasks(call, cost(), extent(kOut, 0), [&](int64_t begin, int64_t end) {
    for (int64_t region = begin; region < end; ++region)
      configured(kOut).data_type() == DataType::F64 ? pool<double>(call, region)
                                                    : pool<float>(call, region);
  });
}

}  // namespace lanewise
