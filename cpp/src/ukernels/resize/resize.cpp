#include "ukernels/resize/resize.h"

#include "simd/row.h"
#include "simd/simd.h"
#include "ukernels/unrolled.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class From, class T, int Lanes = Vec<T>::kLanes, class Step>
LANEWISE_INLINE Vec<T> read(const std::byte* row, Step at) {
  if constexpr (kIs<From, T>) {
    return load<T, Lanes>(row, at);
  } else {
    return convert<T>(widen<int32_t>(load<From, Lanes>(row, at)));
  }
}

template <class From, class T>
void blend(const BlendRows& given) {
  using V = Vec<T>;
  const BlendRows job = given;  // No store can change a copy.
  for (int64_t row = 0; row < job.rows; ++row) {
    const auto [first, count] = job.footprints[row];
    const std::byte* const from = job.from + (first * job.from_stride);
    const std::byte* const weights = job.weights + (row * job.weight_stride);
    std::byte* const to = job.to + (row * job.to_stride);
    const auto blend_vectors = [&, count = count](auto vectors, auto at) LANEWISE_INLINE_LAMBDA {
      constexpr int kVectors = decltype(vectors)::value;
      V sums[kVectors];
      unrolled<kVectors>([&](int i) LANEWISE_INLINE_LAMBDA {
        sums[i] = read<From, T>(from, at.skip(i * V::kLanes)) * load_scalar<T>(weights);
      });
      for (int64_t tap = 1; tap < count; ++tap) {
        const V weight(load_scalar<T>(weights + (tap * sizeof(T))));
        unrolled<kVectors>([&](int i) LANEWISE_INLINE_LAMBDA {
          const V next = read<From, T>(from + (tap * job.from_stride), at.skip(i * V::kLanes));
          sums[i] = mul_add(next, weight, sums[i]);
        });
      }
      unrolled<kVectors>(
          [&](int i) LANEWISE_INLINE_LAMBDA { store(to, at.skip(i * V::kLanes), sums[i]); });
    };
    constexpr std::integral_constant<int, 1> kOne;
    constexpr std::integral_constant<int, 4> kFour;
    int64_t col = 0;
    for (; col + (kFour * V::kLanes) <= job.cols; col += kFour * V::kLanes)
      blend_vectors(kFour, Whole{col});
    for (; col + V::kLanes <= job.cols; col += V::kLanes) blend_vectors(kOne, Whole{col});
    if (col < job.cols) blend_vectors(kOne, Partial{col, job.cols - col});
  }
}

template <class From>
void blend_pixels(const BlendPixels& given) {
  using V = Vec<float>;
  constexpr int kChannels = 4;
  const BlendRows rows = given.rows;
  const BlendRows pixels = given.pixels;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const int64_t height = rows.footprints[row].count;
    const std::byte* const from = rows.from + (rows.footprints[row].first * rows.from_stride);
    const std::byte* const down = rows.weights + (row * rows.weight_stride);
    const auto blend_pixel = [&](int64_t pixel, auto taps_down, auto taps_across,
                                 auto at) LANEWISE_INLINE_LAMBDA {
      const auto column = [&](int64_t tap) LANEWISE_INLINE_LAMBDA {
        const std::byte* const top =
            from + ((pixels.footprints[pixel].first + tap) * pixels.from_stride);
        V sum = read<From, float, kChannels>(top, at) * load_scalar<float>(down);
        for (int64_t i = 1; i < taps_down; ++i)
          sum = mul_add(read<From, float, kChannels>(top + (i * rows.from_stride), at),
                        V(load_scalar<float>(down + (i * sizeof(float)))), sum);
        return sum;
      };
      const std::byte* const across = pixels.weights + (pixel * pixels.weight_stride);
      V sum = column(0) * load_scalar<float>(across);
      for (int64_t i = 1; i < taps_across; ++i)
        sum = mul_add(column(i), V(load_scalar<float>(across + (i * sizeof(float)))), sum);
      store_first<kChannels>(rows.to + (row * rows.to_stride) + (pixel * pixels.to_stride),
                             Whole{0}, sum);
    };
    constexpr std::integral_constant<int64_t, 2> kTwo;
    for (int64_t pixel = 0; pixel < pixels.rows; ++pixel) {
      const auto [first, width] = pixels.footprints[pixel];
      if (first + width == rows.cols) {
        blend_pixel(pixel, height, width, Partial{0, pixels.cols});  // Nothing may follow it.
      } else if (height == 2 && width == 2) {
        blend_pixel(pixel, kTwo, kTwo, Whole{0});
      } else {
        blend_pixel(pixel, height, width, Whole{0});
      }
    }
  }
}

}  // namespace

constexpr ResizeTable resizes = {blend<uint8_t, float>, blend<float, float>, blend<double, double>,
                                 blend_pixels<uint8_t>, blend_pixels<float>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
