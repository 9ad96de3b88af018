#include "ukernels/resize/resize.h"

#include "simd/row.h"
#include "simd/simd.h"
#include "ukernels/prefetch_ahead.h"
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

// A pixel takes the four lanes of a block.
constexpr int kChannels = 4;
constexpr int kBlocks = Vec<float>::kLanes / kChannels;
constexpr std::integral_constant<int64_t, 2> kTwo;

/// Makes the first row from only the source pixels that it reads.
template <class From>
LANEWISE_INLINE void blend_sparsely(const BlendRows& rows, const BlendRows& pixels, std::byte* to) {
  using V = Vec<float>;
  const int64_t height = rows.footprints[0].count;
  const std::byte* const from = rows.from + (rows.footprints[0].first * rows.from_stride);
  const std::byte* const down = rows.weights;
  const V first_down(load_scalar<float>(down));
  const V second_down(load_scalar<float>(down + (height > 1 ? sizeof(float) : 0)));
  const auto blend_pixel = [&](int64_t pixel, auto taps_down, auto taps_across,
                               auto at) LANEWISE_INLINE_LAMBDA {
    const std::byte* const corner = from + (pixels.footprints[pixel].first * pixels.from_stride);
    const auto column = [&](int64_t tap) LANEWISE_INLINE_LAMBDA {
      const std::byte* const top = corner + (tap * pixels.from_stride);
      V sum = read<From, float, kChannels>(top, at) * first_down;
      for (int64_t i = 1; i < taps_down; ++i)
        sum =
            mul_add(read<From, float, kChannels>(top + (i * rows.from_stride), at),
                    i == 1 ? second_down : V(load_scalar<float>(down + (i * sizeof(float)))), sum);
      return sum;
    };
    const std::byte* const across = pixels.weights + (pixel * pixels.weight_stride);
    V sum = column(0) * load_scalar<float>(across);
    for (int64_t i = 1; i < taps_across; ++i)
      sum = mul_add(column(i), V(load_scalar<float>(across + (i * sizeof(float)))), sum);
    store_first<kChannels>(to + (pixel * pixels.to_stride), Whole{0}, sum);
    for (int64_t i = 0; kIs<From, float> && i < taps_down; ++i)
      prefetch(corner, (i * rows.from_stride) + kBusyLoopLead);
  };
  // Nothing may follow the last source pixel.
  int64_t inner = pixels.rows;
  while (inner > 0 &&
         pixels.footprints[inner - 1].first + pixels.footprints[inner - 1].count == rows.cols)
    --inner;
  int64_t pixel = 0;
  while (pixel < inner) {
    for (; height == 2 && pixel < inner && pixels.footprints[pixel].count == 2; ++pixel)
      blend_pixel(pixel, kTwo, kTwo, Whole{0});
    if (pixel == inner) break;
    blend_pixel(pixel, height, pixels.footprints[pixel].count, Whole{0});
    ++pixel;
  }
  for (; pixel < pixels.rows; ++pixel)
    blend_pixel(pixel, height, pixels.footprints[pixel].count, Partial{0, pixels.cols});
}

/// Blends whole rows, and then their pixels with a row in each block of a vector.
template <class From>
LANEWISE_INLINE void blend_densely(BlendRows rows, const BlendRows& pixels,
                                   const BlendPixels& job) {
  using V = Vec<float>;
  rows.cols *= pixels.cols;
  rows.to = job.halfway;
  rows.to_stride = job.halfway_pitch;
  blend<From, float>(rows);
  for (int64_t pixel = 0; pixel < pixels.rows; ++pixel) {
    const auto [first, count] = pixels.footprints[pixel];
    const std::byte* const from = job.halfway + (first * pixels.to_stride);
    const std::byte* const weights = pixels.weights + (pixel * pixels.weight_stride);
    V sum = load_blocks<float>(from, job.halfway_pitch) * load_scalar<float>(weights);
    const auto add = [&](int64_t tap) LANEWISE_INLINE_LAMBDA {
      sum = mul_add(load_blocks<float>(from + (tap * pixels.to_stride), job.halfway_pitch),
                    V(load_scalar<float>(weights + (tap * sizeof(float)))), sum);
    };
    if (count > 1) add(1);
    for (int64_t tap = 2; tap < count; ++tap) add(tap);
    store_blocks(job.results + (pixel * pixels.to_stride), job.result_pitch, sum);
  }
}

/// Rounds and saturates bytes.
template <class To>
LANEWISE_INLINE void write_results(const std::byte* from, int64_t count, std::byte* to) {
  const auto convert_at = [&](auto at) LANEWISE_INLINE_LAMBDA {
    if constexpr (kIs<To, float>) {
      return load<float>(from, at);
    } else {
      const auto part = [&](int i) LANEWISE_INLINE_LAMBDA {
        return round_to_int(load<float>(from, at.skip(i * Vec<float>::kLanes)));
      };
      return pack_bytes_saturated<To>(part(0), part(1), part(2), part(3));
    }
  };
  map_row<Vec<To>::kLanes>(count, convert_at,
                           [&](auto at, Vec<To> v) LANEWISE_INLINE_LAMBDA { store(to, at, v); });
}

template <class T>
void blend_pixels(const BlendPixels& given) {
  const BlendPixels job = given;
  const int64_t step = job.halfway != nullptr ? kBlocks : 1;
  BlendRows rows = job.rows;
  for (int64_t row = 0; row < job.rows.rows; row += step) {
    rows.rows = job.rows.rows - row < step ? job.rows.rows - row : step;
    rows.footprints = job.rows.footprints + row;
    rows.weights = job.rows.weights + (row * rows.weight_stride);
    job.halfway != nullptr ? blend_densely<T>(rows, job.pixels, job)
                           : blend_sparsely<T>(rows, job.pixels, job.results);
    for (int64_t i = 0; i < rows.rows; ++i)
      write_results<T>(job.results + (i * job.result_pitch), job.pixels.rows * job.pixels.cols,
                       rows.to + ((row + i) * rows.to_stride));
  }
}

}  // namespace

constexpr ResizeTable resizes = {blend<uint8_t, float>, blend<float, float>, blend<double, double>,
                                 blend_pixels<uint8_t>, blend_pixels<float>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
