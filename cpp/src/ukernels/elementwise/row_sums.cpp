#include "ukernels/elementwise/row_sums.h"

#include "simd/math/exact.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class T>
void add_row(const Span& span) {
  constexpr int64_t kStep = Vec<float>::kLanes;
  constexpr int64_t kStepBytes = kStep * sizeof(T);
  const std::byte* at = span.inputs[0];
  std::byte repeated[kStepBytes];
  if (span.splats != 0) {
    for (int64_t i = 0; i < kStep; ++i)
      store_scalar(repeated + (i * sizeof(T)), load_scalar<T>(at));
    at = repeated;
  }
  const int64_t stride = span.splats != 0 ? 0 : kStepBytes;
  const auto step = [&](int index) LANEWISE_INLINE_LAMBDA {
    const std::byte* from = at + (index * stride);
    if constexpr (kIs<T, double>) return load<T>(from) + load<T>(from + kVectorBytes);
    return load<T>(from);
  };
  Vec<double> sums = 0;
  const auto add = [&sums](Vec<T> v) LANEWISE_INLINE_LAMBDA {
    if constexpr (kIs<T, float>) sums = sums + (low_doubles(v) + high_doubles(v));
    if constexpr (kIs<T, double>) sums = sums + v;
  };

  int64_t left = span.count;
  for (; left >= 4 * kStep; left -= 4 * kStep, at += 4 * stride)
    add((step(0) + step(1)) + (step(2) + step(3)));
  for (; left >= kStep; left -= kStep, at += stride) add(step(0));
  if (const int64_t bytes = left * sizeof(T); bytes > kVectorBytes) {
    add(load<T>(at) + load_partial<T>(at + kVectorBytes, bytes - kVectorBytes));
  } else if (bytes > 0) {
    add(load_partial<T>(at, bytes));
  }

  for (int half = Vec<double>::kLanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) sums.raw[lane] += sums.raw[lane + half];
  }
  store_scalar(span.out, load_scalar<double>(span.out) + sums.raw[0]);
}

}  // namespace

constexpr RowSumTable row_sums = {add_row<float>, add_row<double>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
