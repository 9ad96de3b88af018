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

/// The same weighted sums for a square window, which moves by `Step` taps from row to row. Each
/// input is loaded once, and goes into the sums of all the rows that have a tap on it.
template <class T, int Side, int Step>
void slide(const SlidingBlock& given) {
  using V = Vec<T>;
  static constexpr T kZeros[V::kLanes] = {};
  const SlidingBlock block = given;
  const V low(static_cast<T>(block.low));
  const V high(static_cast<T>(block.high));
  const int64_t last = (block.cols * int64_t{sizeof(T)}) - kVectorBytes;
  for (int64_t at = 0;; at = at + kVectorBytes < last ? at + kVectorBytes : last) {
    V factors[(Side * Side) + 1];
    unrolled<(Side * Side) + 1>([&](int i) LANEWISE_INLINE_LAMBDA {
      factors[i] = load<T>(block.factors.data + (i * block.factors.row_stride) + at);
    });
    const std::byte* x[Side];
    int64_t strides[Side];
    unrolled<Side>([&](int line) LANEWISE_INLINE_LAMBDA {
      const bool is_padding = block.line_offsets[line] == kPaddingLine;
      x[line] = is_padding ? reinterpret_cast<const std::byte*>(kZeros)
                           : block.x + block.line_offsets[line] + at;
      strides[line] = is_padding ? 0 : block.tap_offsets[1];
    });
    // The sums of the coming rows, by how many taps of each line they have had.
    V sums[Side + 1];
    unrolled<Side + 1>([&](int i) LANEWISE_INLINE_LAMBDA { sums[i] = factors[Side * Side]; });
    uint64_t position = block.bounds.first;
    // Takes the next input of each line, which is this tap of the earliest row that is not done.
    const auto advance = [&](int earliest) LANEWISE_INLINE_LAMBDA {
      const bool is_inside = position < static_cast<uint64_t>(block.bounds.length);
      position += block.bounds.dilation;
      unrolled<Side>([&](int i) LANEWISE_INLINE_LAMBDA {
        const int tap = earliest - (i * Step);
        if (tap >= 0) sums[tap + 1] = sums[tap];
      });
      unrolled<Side>([&](int line) LANEWISE_INLINE_LAMBDA {
        const V input = __builtin_expect(is_inside, 1) ? load<T>(x[line]) : V(0);
        prefetch(x[line], kCacheLineBytes);  // For the next columns.
        x[line] += strides[line];
        unrolled<Side>([&](int i) LANEWISE_INLINE_LAMBDA {
          const int tap = earliest - (i * Step);
          if (tap >= 0) sums[tap + 1] = mul_add(input, factors[(line * Side) + tap], sums[tap + 1]);
        });
      });
    };
    unrolled<Side - Step>(advance);
    std::byte* out = block.out + at;
    for (int64_t row = 0; row < block.rows; ++row, out += block.out_stride) {
      unrolled<Step>([&](int i) LANEWISE_INLINE_LAMBDA { advance(Side - Step + i); });
      store(out, block.clamps ? at_most(at_least(sums[Side], low), high) : sums[Side]);
    }
    if (at >= last) break;
  }
}

/// False if `slide` does not suit the block, with this side and step.
template <class T, int Side, int Step>
bool try_to_slide(const SlidingBlock& block) {
  const bool suits = block.lines == Side && block.taps == Side && block.cols >= Vec<T>::kLanes &&
                     block.tap_offsets[2] == 2 * block.tap_offsets[1] &&
                     block.x_stride == Step * block.tap_offsets[1] &&
                     block.bounds.step == Step * block.bounds.dilation;
  if (suits) slide<T, Side, Step>(block);
  return suits;
}

template <class T, Combine How>
void combine(const SlidingBlock& block) {
  if constexpr (How != Combine::kMaximum) {
    if (block.factors.col_stride == 0) return combine_rows<T, How, true>(block, 0);
  }
  if constexpr (How == Combine::kWeightedSum) {
    if (try_to_slide<T, 3, 1>(block) || try_to_slide<T, 3, 2>(block)) return;
    // The other windows that networks use.
    if constexpr (std::is_same_v<T, float>) {
      if (try_to_slide<T, 5, 1>(block) || try_to_slide<T, 5, 2>(block) ||
          try_to_slide<T, 7, 1>(block))
        return;
    }
  }
  combine_rows<T, How, false>(block, 0);
}

template <class T>
constexpr SlidingKernels kKernels = {Vec<T>::kLanes, combine<T, Combine::kWeightedSum>,
                                     combine<T, Combine::kMean>, combine<T, Combine::kMaximum>};

}  // namespace

constexpr SlidingTable slidings = {kKernels<float>, kKernels<double>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
