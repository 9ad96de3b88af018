#include "ukernels/elementwise/row_sums.h"

#include "simd/math/exact.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

void add_row(const Span& span) {
  constexpr int64_t kLanes = Vec<float>::kLanes;
  const std::byte* at = span.inputs[0];
  std::byte repeated[kVectorBytes];
  if (span.splats != 0) {
    store(repeated, Vec<float>(load_scalar<float>(at)));
    at = repeated;
  }
  const int64_t stride = span.splats != 0 ? 0 : kVectorBytes;
  const auto vector = [&](int index)
                          LANEWISE_INLINE_LAMBDA { return load<float>(at + (index * stride)); };
  Vec<double> sums = 0;
  const auto add = [&sums](Vec<float> v)
                       LANEWISE_INLINE_LAMBDA { sums = sums + (low_doubles(v) + high_doubles(v)); };

  int64_t left = span.count;
  for (; left >= 4 * kLanes; left -= 4 * kLanes, at += 4 * stride)
    add((vector(0) + vector(1)) + (vector(2) + vector(3)));
  for (; left >= kLanes; left -= kLanes, at += stride) add(vector(0));
  if (left > 0) add(load_partial<float>(at, left * sizeof(float)));

  for (int half = Vec<double>::kLanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) sums.raw[lane] += sums.raw[lane + half];
  }
  store_scalar(span.out, load_scalar<double>(span.out) + sums.raw[0]);
}

}  // namespace

constexpr RowSumTable row_sums = {add_row};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
