#include "ukernels/sliding/sliding.h"

#include "simd/simd.h"
#include "ukernels/unrolled.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

enum class Combine { kWeightedSum, kMean, kMaximum };

template <class T>
[[gnu::noinline]] void store_short_row(std::byte* to, Vec<T> v, int64_t bytes) {
  store_partial(to, v, bytes);
}

/// One vector of each of some rows, `at` bytes into them.
template <class T, Combine How, bool IsSplat, int Rows>
LANEWISE_INLINE void combine_tile(const SlidingBlock& block, int64_t row, int64_t at) {
  using V = Vec<T>;
  const auto factor = [&](int64_t index) LANEWISE_INLINE_LAMBDA {
    const std::byte* from = block.factors.data + (index * block.factors.row_stride);
    return IsSplat ? V(load_scalar<T>(from)) : load<T>(from + at);
  };
  V results[Rows];
  const std::byte* x[Rows];
  unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
    x[i] = block.x + ((row + i) * block.x_stride) + at;
    results[i] = load<T>(x[i] + block.offsets[0]);
    if (How == Combine::kWeightedSum) results[i] = results[i] * factor(0);
  });
  for (int64_t tap = 1; tap < block.taps; ++tap) {
    const int64_t offset = block.offsets[tap];
    const V weight = How == Combine::kWeightedSum ? factor(tap) : V(0);
    unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
      const V next = load<T>(x[i] + offset);
      if (How == Combine::kWeightedSum) results[i] = mul_add(next, weight, results[i]);
      if (How == Combine::kMean) results[i] = results[i] + next;
      if (How == Combine::kMaximum) results[i] = maximum(results[i], next);
    });
  }
  unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
    if (How == Combine::kWeightedSum) results[i] = results[i] + factor(block.taps);
    if (How == Combine::kMean) results[i] = results[i] / factor(row + i);
  });
  if (How == Combine::kWeightedSum && block.clamps) {
    const V low(static_cast<T>(block.low));
    const V high(static_cast<T>(block.high));
    unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
      results[i] = at_most(at_least(results[i], low), high);
    });
  }
  std::byte* const out = block.out + (row * block.out_stride) + at;
  if (__builtin_expect(block.cols >= V::kLanes, 1)) {
    unrolled<Rows>([&](int i)
                       LANEWISE_INLINE_LAMBDA { store(out + (i * block.out_stride), results[i]); });
  } else {
    unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
      store_short_row(out + (i * block.out_stride), results[i], block.cols * sizeof(T));
    });
  }
}

template <class T, Combine How, bool IsSplat, int Rows = 8>
void combine_rows(const SlidingBlock& given, int64_t row) {
  const SlidingBlock block = given;  // No store can change a copy.
  const int64_t last = (block.cols * int64_t{sizeof(T)}) - kVectorBytes;
  for (; row + Rows <= block.rows; row += Rows) {
    // The last vector is moved back to end with the row.
    for (int64_t at = 0;; at = at + kVectorBytes < last ? at + kVectorBytes : last) {
      combine_tile<T, How, IsSplat, Rows>(block, row, at);
      if (at >= last) break;
    }
  }
  if constexpr (Rows > 1) {
    if (row < block.rows) combine_rows<T, How, IsSplat, Rows / 2>(given, row);
  }
}

template <class T, Combine How>
void combine(const SlidingBlock& block) {
  if constexpr (How != Combine::kMaximum) {
    if (block.factors.col_stride == 0) return combine_rows<T, How, true>(block, 0);
  }
  combine_rows<T, How, false>(block, 0);
}

template <class T>
constexpr SlidingKernels kKernels = {Vec<T>::kLanes, combine<T, Combine::kWeightedSum>,
                                     combine<T, Combine::kMean>, combine<T, Combine::kMaximum>};

}  // namespace

constexpr SlidingTable slidings = {kKernels<float>, kKernels<double>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
