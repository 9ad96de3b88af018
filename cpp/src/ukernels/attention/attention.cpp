#include "ukernels/attention/attention.h"

#include "simd/fold.h"
#include "simd/math/coarse_exp.h"
#include "simd/simd.h"
#include "ukernels/unrolled.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

// Keys are taken this many at a time, so that their chains of instructions overlap.
constexpr int kKeysAtOnce = 4;

template <class T>
constexpr T kHidden = -Float<T>::kInfinity;

/// For the vector of queries that starts with `query`.
template <class T>
LANEWISE_INLINE void apply_masks(const ScoreBlock& block, int64_t query) {
  using V = Vec<T>;
  std::byte* const scores = block.scores + (query * sizeof(T));
  const Matrix& mask = block.mask;
  const V hidden(static_cast<T>(block.hidden));
  for (int64_t key = 0; mask.data != nullptr && key < block.keys; ++key) {
    const std::byte* const row = mask.data + (key * mask.row_stride);
    const V given = mask.col_stride != 0 ? load<T>(row + (query * sizeof(T))) : load_scalar<T>(row);
    const V score = load<T>(scores + (key * block.stride));
    store(scores + (key * block.stride),
          block.has_flags ? select(given == V(0), hidden, score) : score + given);
  }
  V lanes(0);
  for (int lane = 0; lane < V::kLanes; ++lane) lanes.raw[lane] = static_cast<T>(lane);
  const int64_t last_for_all = query + block.diagonal;
  for (int64_t key = last_for_all < 0 ? 0 : last_for_all + 1; key < block.keys; ++key) {
    std::byte* const row = scores + (key * block.stride);
    store(row, select(lanes < V(static_cast<T>(key - last_for_all)), V(kHidden<T>), load<T>(row)));
  }
}

template <class T>
void weigh(const ScoreBlock& given) {
  using V = Vec<T>;
  const ScoreBlock block = given;  // No store can change a copy.
  const int64_t grouped = block.keys - (block.keys % kKeysAtOnce);
  for (int64_t query = 0; query < block.queries; query += V::kLanes) {
    apply_masks<T>(block, query);
    const int64_t at = query * sizeof(T);
    const auto row = [&](int64_t key) LANEWISE_INLINE_LAMBDA {
      return block.scores + (key * block.stride) + at;
    };

    // A NaN may be lost here, but its own weight then carries it into the total.
    const V earlier = load<T>(block.maxima + at);
    V maxima[kKeysAtOnce] = {earlier, earlier, earlier, earlier};
    for (int64_t key = 0; key < grouped; key += kKeysAtOnce) {
      unrolled<kKeysAtOnce>([&](int i) LANEWISE_INLINE_LAMBDA {
        maxima[i] = fast_max(maxima[i], load<T>(row(key + i)));
      });
    }
    V largest = fast_max(fast_max(maxima[0], maxima[1]), fast_max(maxima[2], maxima[3]));
    for (int64_t key = grouped; key < block.keys; ++key)
      largest = fast_max(largest, load<T>(row(key)));
    if (block.is_one_query) largest = V(combine_lanes<Greatest>(largest).raw[0]);
    store(block.maxima + at, largest);
    // While all keys are hidden, every weight must be zero rather than NaN.
    const V shift = keep_if(largest != V(kHidden<T>), largest);

    V total(0);
    for (int64_t key = 0; key < grouped; key += kKeysAtOnce) {
      ExpParts<T> parts[kKeysAtOnce];
      V weights[kKeysAtOnce];
      unrolled<kKeysAtOnce>([&](int i) LANEWISE_INLINE_LAMBDA {
        parts[i] = split_clamped(load<T>(row(key + i)) - shift);
      });
      unrolled<kKeysAtOnce>([&](int i) LANEWISE_INLINE_LAMBDA {
        store(row(key + i), weights[i] = coarse_exp_of_parts(parts[i]));
      });
      total = total + ((weights[0] + weights[1]) + (weights[2] + weights[3]));
    }
    for (int64_t key = grouped; key < block.keys; ++key) {
      const V weight = coarse_exp(load<T>(row(key)) - shift);
      store(row(key), weight);
      total = total + weight;
    }
    if (block.is_one_query) total = V(combine_lanes<Addition>(total).raw[0]);
    const V factor = coarse_exp(earlier - shift);
    store(block.factors + at, factor);
    store(block.totals + at, mul_add(load<T>(block.totals + at), factor, total));
  }
}

template <class T, bool Divides>
void scale(std::byte* panel, int64_t stride, int64_t rows, int64_t cols, const std::byte* by) {
  using V = Vec<T>;
  for (int64_t at = 0; at < cols * int64_t{sizeof(T)}; at += kVectorBytes) {
    const V given = load<T>(by + at);
    const V factor = Divides ? V(1) / given : given;
    for (int64_t row = 0; row < rows; ++row) {
      const V scaled = load<T>(panel + (row * stride) + at) * factor;
      store(panel + (row * stride) + at, Divides ? keep_if(given != V(0), scaled) : scaled);
    }
  }
}

template <class T>
constexpr AttentionKernels kKernels = {weigh<T>, scale<T, false>, scale<T, true>};

}  // namespace

constexpr AttentionTable attentions = {kKernels<float>, kKernels<double>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
