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

  /// Calls `visit(i, input)` for each row's input at a tap.
  template <bool MeetsPadding, class Visit>
  LANEWISE_INLINE void read(int64_t line, int64_t tap, Visit visit) const {
    const LineBounds& bounds = block.bounds;
    const bool is_padding = MeetsPadding && block.line_offsets[line] == kPaddingLine;
    // Unsigned, so that one comparison finds the padding at both ends.
    const uint64_t position = bounds.first + (row * bounds.step) + (tap * bounds.dilation);
    const uint64_t length = is_padding ? 0 : bounds.length;
    const int64_t offset =
        at + block.tap_offsets[tap] + (is_padding ? 0 : block.line_offsets[line]);
    unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA {
      const std::byte* const x = block.x + ((row + i) * block.x_stride) + offset;
      // A maximum takes so many instructions that few loads would be under way.
      if (How == Combine::kMaximum) prefetch(x, kCacheLineBytes);
      visit(i, !MeetsPadding || position + (i * bounds.step) < length ? load<T>(x) : V(kPadding));
    });
  }

  /// In the order of `slide`.
  template <bool MeetsPadding>
  LANEWISE_INLINE void weigh() {
    const V bias = factor(block.lines * block.taps);
    unrolled<Rows>([&](int i) LANEWISE_INLINE_LAMBDA { results[i] = bias; });
    for (int64_t tap = 0; tap < block.taps; ++tap) {
      for (int64_t line = 0; line < block.lines; ++line) {
        const V weight = factor((line * block.taps) + tap);
        read<MeetsPadding>(line, tap, [&](int i, V x) LANEWISE_INLINE_LAMBDA {
          results[i] = mul_add(x, weight, results[i]);
        });
      }
    }
  }

  template <bool MeetsPadding>
  LANEWISE_INLINE void combine() {
    if constexpr (kIsWeighted) return weigh<MeetsPadding>();
    read<MeetsPadding>(0, 0, [&](int i, V x) LANEWISE_INLINE_LAMBDA { results[i] = x; });
    for (int64_t line = 0; line < block.lines; ++line) {
      for (int64_t tap = line == 0 ? 1 : 0; tap < block.taps; ++tap) {
        read<MeetsPadding>(line, tap, [&](int i, V x) LANEWISE_INLINE_LAMBDA {
          results[i] = How == Combine::kMean ? results[i] + x : maximum(results[i], x);
        });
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

// A mean only waits for memory, and more rows at once would compete for the sets of L1.
template <class T, Combine How, bool IsSplat, int Rows = How == Combine::kMean ? 4 : 8>
void combine_rows(const SlidingBlock& given, int64_t row) {
  const SlidingBlock block = given;  // No store can change a copy.
  const int64_t last = (block.cols * int64_t{sizeof(T)}) - kVectorBytes;
  bool has_padding_line = false;
  for (int64_t line = 0; line < block.lines; ++line)
    has_padding_line |= block.line_offsets[line] == kPaddingLine;
  const LineBounds& bounds = block.bounds;
  const int64_t reach = ((Rows - 1) * bounds.step) + ((block.taps - 1) * bounds.dilation);
  for (; row + Rows <= block.rows; row += Rows) {
    const int64_t first = bounds.first + (row * bounds.step);
    const bool meets_padding = has_padding_line || first < 0 || first + reach >= bounds.length;
    // The last vector is moved back to end with the row.
    for (int64_t at = 0;; at = at + kVectorBytes < last ? at + kVectorBytes : last) {
      Tile<T, How, IsSplat, Rows> tile{block, row, at, {}};
      meets_padding ? tile.template combine<true>() : tile.template combine<false>();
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
        prefetch(x[line], kCacheLineBytes);  // For the next columns.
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
