#include "ukernels/sliding/sliding.h"

#include "simd/math/floats.h"
#include "simd/row.h"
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
struct Tile {
  using V = Vec<T>;
  static constexpr bool kIsWeighted = How == Combine::kWeightedSum;
  static constexpr T kPadding = How == Combine::kMaximum ? -Float<T>::kInfinity : 0;

  LANEWISE_INLINE V factor(int64_t index) const {
    const std::byte* from = block.factors.data + (index * block.factors.row_stride);
    return IsSplat ? V(load_scalar<T>(from)) : load<T>(from + at);
  }

  LANEWISE_INLINE void take(int i, V x, V weight) {
    if (How == Combine::kWeightedSum) results[i] = mul_add(x, weight, results[i]);
    if (How == Combine::kMean) results[i] = results[i] + x;
    if (How == Combine::kMaximum) results[i] = maximum(results[i], x);
  }

  // Positions are unsigned, so that one comparison finds the padding at both ends.
  LANEWISE_INLINE void take_tap(const std::byte* x, uint64_t position, uint64_t length, V weight) {
    const uint64_t step = block.bounds.step;
    if (position < length && position + ((Rows - 1) * step) < length) {
      unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
        take(i, load<T>(x + (i * block.x_stride)), weight);
      });
      return;
    }
    unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
      take(i, position + (i * step) < length ? load<T>(x + (i * block.x_stride)) : V(kPadding),
           weight);
    });
  }

  LANEWISE_INLINE void combine() {
    const V start = kIsWeighted ? factor(block.lines * block.taps) : V(kPadding);
    unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA { results[i] = start; });
    const LineBounds& bounds = block.bounds;
    const int64_t first = bounds.first + (row * bounds.step);
    const std::byte* const corner = block.x + (row * block.x_stride) + at;
    for (int64_t tap = 0; tap < block.taps; ++tap) {
      for (int64_t line = 0; line < block.lines; ++line) {
        const bool is_padding = block.line_offsets[line] == kPaddingLine;
        take_tap(corner + block.tap_offsets[tap] + (is_padding ? 0 : block.line_offsets[line]),
                 first + (tap * bounds.dilation), is_padding ? 0 : bounds.length,
                 kIsWeighted ? factor((line * block.taps) + tap) : V(0));
      }
    }
  }

  LANEWISE_INLINE void write() {
    if (How == Combine::kMean)
      unrolled<Rows>([&](int i)
                         LANEWISE_INLINE_LAMBDA { results[i] = results[i] / factor(row + i); });
    if (kIsWeighted && block.clamps) {
      const V low(static_cast<T>(block.low));
      const V high(static_cast<T>(block.high));
      unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
        results[i] = at_most(at_least(results[i], low), high);
      });
    }
    std::byte* const out = block.out + (row * block.out_stride) + at;
    if (__builtin_expect(block.cols >= V::kLanes, 1)) {
      unrolled<Rows>(
          [&](int i) LANEWISE_INLINE_LAMBDA { store(out + (i * block.out_stride), results[i]); });
    } else {
      unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
        store_short_row(out + (i * block.out_stride), results[i], block.cols * sizeof(T));
      });
    }
  }

  const SlidingBlock& block;
  int64_t row;
  int64_t at;
  V results[Rows];
};

template <class T, Combine How, bool IsSplat, int Rows = 8>
void combine_rows(const SlidingBlock& given, int64_t row) {
  const SlidingBlock block = given;  // No store can change a copy.
  const int64_t last = (block.cols * int64_t{sizeof(T)}) - kVectorBytes;
  for (; row + Rows <= block.rows; row += Rows) {
    // The last vector is moved back to end with the row.
    for (int64_t at = 0;; at = at + kVectorBytes < last ? at + kVectorBytes : last) {
      Tile<T, How, IsSplat, Rows> tile{block, row, at, {}};
      tile.combine();
      tile.write();
      if (at >= last) break;
    }
  }
  if constexpr (Rows > 1) {
    if (row < block.rows) combine_rows<T, How, IsSplat, Rows / 2>(given, row);
  }
}

// The side of the usual window, whose weights and inputs all fit in registers.
constexpr int kSide = 3;

/// The same weighted sums for that window, which moves by `Step` taps from row to row. Each input
/// is loaded once, and goes into the sums of all the rows that have a tap on it.
template <class T, int Step>
void slide(const SlidingBlock& given) {
  using V = Vec<T>;
  static constexpr T kZeros[V::kLanes] = {};
  const SlidingBlock block = given;
  const V low(static_cast<T>(block.low));
  const V high(static_cast<T>(block.high));
  const int64_t last = (block.cols * int64_t{sizeof(T)}) - kVectorBytes;
  for (int64_t at = 0;; at = at + kVectorBytes < last ? at + kVectorBytes : last) {
    V factors[(kSide * kSide) + 1];
    unrolled<(kSide * kSide) + 1>([&](int i) LANEWISE_INLINE_LAMBDA {
      factors[i] = load<T>(block.factors.data + (i * block.factors.row_stride) + at);
    });
    const std::byte* x[kSide];
    int64_t strides[kSide];
    unrolled<kSide>([&](int line) LANEWISE_INLINE_LAMBDA {
      const bool is_padding = block.line_offsets[line] == kPaddingLine;
      x[line] = is_padding ? reinterpret_cast<const std::byte*>(kZeros)
                           : block.x + block.line_offsets[line] + at;
      strides[line] = is_padding ? 0 : block.tap_offsets[1];
    });
    V inputs[kSide];
    uint64_t position = block.bounds.first;
    const auto advance = [&]() LANEWISE_INLINE_LAMBDA {
      const bool is_inside = position < static_cast<uint64_t>(block.bounds.length);
      unrolled<kSide>([&](int line) LANEWISE_INLINE_LAMBDA {
        inputs[line] = __builtin_expect(is_inside, 1) ? load<T>(x[line]) : V(0);
        x[line] += strides[line];
      });
      position += block.bounds.dilation;
    };
    const auto add_tap = [&](int tap, V sum) LANEWISE_INLINE_LAMBDA {
      unrolled<kSide>([&](int line) LANEWISE_INLINE_LAMBDA {
        sum = mul_add(inputs[line], factors[(line * kSide) + tap], sum);
      });
      return sum;
    };
    const V bias = factors[kSide * kSide];
    // The sums of the coming rows, by how many taps of each line they have had.
    advance();
    V after_one = add_tap(0, bias);
    V after_two(0);
    if (Step == 1) {
      advance();
      after_two = add_tap(1, after_one);
      after_one = add_tap(0, bias);
    }
    std::byte* out = block.out + at;
    for (int64_t row = 0; row < block.rows; ++row, out += block.out_stride) {
      if (Step == 2) {
        advance();
        after_two = add_tap(1, after_one);
      }
      advance();
      const V sum = add_tap(2, after_two);
      store(out, block.clamps ? at_most(at_least(sum, low), high) : sum);
      if (Step == 1) after_two = add_tap(1, after_one);
      after_one = add_tap(0, bias);
    }
    if (at >= last) break;
  }
}

/// Whether `slide` suits a block, with this step.
template <class T>
bool slides_by(const SlidingBlock& block, int64_t step) {
  return block.lines == kSide && block.taps == kSide && block.cols >= Vec<T>::kLanes &&
         block.tap_offsets[2] == 2 * block.tap_offsets[1] &&
         block.x_stride == step * block.tap_offsets[1] &&
         block.bounds.step == step * block.bounds.dilation;
}

template <class T, Combine How>
void combine(const SlidingBlock& block) {
  if constexpr (How != Combine::kMaximum) {
    if (block.factors.col_stride == 0) return combine_rows<T, How, true>(block, 0);
  }
  if constexpr (How == Combine::kWeightedSum) {
    if (slides_by<T>(block, 1)) return slide<T, 1>(block);
    if (slides_by<T>(block, 2)) return slide<T, 2>(block);
  }
  combine_rows<T, How, false>(block, 0);
}

template <class T>
constexpr SlidingKernels kKernels = {Vec<T>::kLanes, combine<T, Combine::kWeightedSum>,
                                     combine<T, Combine::kMean>, combine<T, Combine::kMaximum>};

}  // namespace

constexpr SlidingTable slidings = {kKernels<float>, kKernels<double>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
