#include "ukernels/resize/resize.h"

#include "simd/row.h"
#include "simd/simd.h"
#include "ukernels/unrolled.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class From, class T, class Step>
LANEWISE_INLINE Vec<T> read(const std::byte* row, Step at) {
  if constexpr (kIs<From, T>) {
    return load<T>(row, at);
  } else {
    return convert<T>(widen<int32_t>(load<From, Vec<T>::kLanes>(row, at)));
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

}  // namespace

constexpr ResizeTable resizes = {blend<uint8_t, float>, blend<float, float>, blend<double, double>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
