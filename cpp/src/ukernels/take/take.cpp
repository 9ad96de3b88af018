// Elements move by scalar loads: gather instructions are no faster on most processors, and much
// slower on some.

#include "ukernels/take/take.h"

#include "simd/flag_bits.h"
#include "simd/row.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

// A loop shorter than this is not worth its set-up.
constexpr int64_t kShortLoop = 8;

bool resolve(const std::byte* indices, int64_t* positions, int64_t count, int64_t extent,
             bool wraps) {
  using V = Vec<uint64_t>;
  const V wrap(wraps ? extent : 0);
  const V last(extent - 1);
  // Sign bits stand in for comparisons, which SSE4.1 lacks at this size.
  V strays(0);
  const auto position_at = [&](auto at) LANEWISE_INLINE_LAMBDA {
    const V index = load<uint64_t>(indices, at);
    const V position = index + (wrap & -(index >> 63));
    strays = strays | position | (last - position);
    return position;
  };
  auto* to = reinterpret_cast<std::byte*>(positions);
  map_row<V::kLanes, 4>(count, position_at, [to](auto at, V v) { store(to, at, v); });
  return !any((strays >> 63) != V(0));
}

template <class Move>
void gather_with(const GatherTile tile, Move move) {
  const auto source = [&](int64_t col) {
    return tile.from.data + (tile.positions[col] * tile.from.col_stride);
  };
  const auto magnitude = [](int64_t stride) { return stride < 0 ? -stride : stride; };
  // Follow the destination, unless that leaves a short loop.
  const bool is_by_column =
      tile.rows >= kShortLoop &&
      (tile.cols < kShortLoop || magnitude(tile.to.row_stride) < magnitude(tile.to.col_stride));
  if (is_by_column) {
    // A band's cache lines are still in L1 for the next column.
    constexpr int64_t kBand = 128;
    for (int64_t top = 0; top < tile.rows; top += kBand) {
      const int64_t rows = tile.rows - top < kBand ? tile.rows - top : kBand;
      for (int64_t col = 0; col < tile.cols; ++col) {
        const std::byte* from = source(col) + (top * tile.from.row_stride);
        std::byte* to = tile.to.data + (top * tile.to.row_stride) + (col * tile.to.col_stride);
#pragma GCC unroll 4
        for (int64_t row = 0; row < rows; ++row) {
          move(to + (row * tile.to.row_stride), from + (row * tile.from.row_stride));
        }
      }
    }
    return;
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    std::byte* to = tile.to.data + (row * tile.to.row_stride);
#pragma GCC unroll 4
    for (int64_t col = 0; col < tile.cols; ++col) {
      move(to + (col * tile.to.col_stride), source(col) + (row * tile.from.row_stride));
    }
  }
}

/// For words that are dense in both matrices, whose addresses then cost no arithmetic.
template <class Word>
void gather_dense(const GatherTile tile) {
  constexpr int64_t kStep = kCacheLineBytes / sizeof(int64_t);
  for (int64_t row = 0; row < tile.rows; ++row) {
    const std::byte* from = tile.from.data + (row * tile.from.row_stride);
    std::byte* to = tile.to.data + (row * tile.to.row_stride);
    const auto move = [&](int64_t col) LANEWISE_INLINE_LAMBDA {
      store_scalar(to + (col * sizeof(Word)),
                   load_scalar<Word>(from + (tile.positions[col] * sizeof(Word))));
    };
    int64_t col = 0;
    for (; col + kStep <= tile.cols; col += kStep) {
      prefetch(tile.next_indices, col * tile.index_size);
      for (int64_t i = 0; i < kStep; ++i) move(col + i);
    }
    for (; col < tile.cols; ++col) move(col);
  }
}

/// Moves elements of at most twice `Word` bytes as one word, or as two that overlap.
template <int Word>
void gather_words(const GatherTile& tile) {
  const int64_t excess = tile.element_size - Word;
  if constexpr (Word > 1) {
    if (excess < 0) return gather_words<Word / 2>(tile);
    if (excess > 0) {
      return gather_with(tile, [excess](std::byte* to, const std::byte* from) {
        std::memcpy(to, from, Word);
        std::memcpy(to + excess, from + excess, Word);
      });
    }
  }
  gather_with(tile, [](std::byte* to, const std::byte* from) { std::memcpy(to, from, Word); });
}

/// For elements longer than a cache line.
void gather_rows(const GatherTile tile) {
  // Below this length the C library's memcpy gains nothing, and at some offsets is far slower.
  constexpr int64_t kLongRow = int64_t{128} * 1024;
  const int64_t size = tile.element_size;
  const auto move_line = [](std::byte* to, const std::byte* from) LANEWISE_INLINE_LAMBDA {
    for (int at = 0; at < kCacheLineBytes; at += kVectorBytes)
      store(to + at, load<uint8_t>(from + at));
  };
  for (int64_t row = 0; row < tile.rows; ++row) {
    const std::byte* table = tile.from.data + (row * tile.from.row_stride);
    std::byte* out = tile.to.data + (row * tile.to.row_stride);
    for (int64_t col = 0; col < tile.cols; ++col) {
      std::byte* to = out + (col * tile.to.col_stride);
      const std::byte* from = table + (tile.positions[col] * tile.from.col_stride);
      if (size >= kLongRow) {
        std::memcpy(to, from, size);
        continue;
      }
      const int64_t last = size - kCacheLineBytes;
      // Between the first and the last, stores fill whole lines.
      const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) % kCacheLineBytes);
      move_line(to, from);
      for (int64_t at = kCacheLineBytes - skew; at < last; at += kCacheLineBytes)
        move_line(to + at, from + at);
      move_line(to + last, from + last);
    }
  }
}

void gather(const GatherTile& tile) {
  const int64_t size = tile.element_size;
  if (tile.from.col_stride == size && tile.to.col_stride == size && tile.cols >= kShortLoop) {
    if (size == 1) return gather_dense<uint8_t>(tile);
    if (size == 2) return gather_dense<uint16_t>(tile);
    if (size == 4) return gather_dense<uint32_t>(tile);
    if (size == 8) return gather_dense<uint64_t>(tile);
  }
  size <= kCacheLineBytes ? gather_words<kCacheLineBytes / 2>(tile) : gather_rows(tile);
}

template <class Word>
int64_t pick_words(const std::byte* table, uint64_t extent, const std::byte* indices, int64_t count,
                   std::byte* out) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    const auto index = load_scalar<uint64_t>(indices + (i * sizeof(uint64_t)));
    // Unsigned, only a negative index that is in range gets less by adding the extent.
    const uint64_t wrapped = index + extent;
    const uint64_t position = wrapped < index ? wrapped : index;
    if (__builtin_expect(position >= extent, 0)) return i;
    store_scalar(out + (i * sizeof(Word)), load_scalar<Word>(table + (position * sizeof(Word))));
  }
  return count;
}

int64_t pick(const std::byte* table, int64_t extent, int64_t element_size, const std::byte* indices,
             int64_t count, std::byte* out) {
  if (element_size == 1) return pick_words<uint8_t>(table, extent, indices, count, out);
  if (element_size == 2) return pick_words<uint16_t>(table, extent, indices, count, out);
  if (element_size == 4) return pick_words<uint32_t>(table, extent, indices, count, out);
  if (element_size == 8) return pick_words<uint64_t>(table, extent, indices, count, out);
  return 0;
}

PackedMask pack_mask(const std::byte* mask, int64_t size, MaskWord* words) {
  using V = Vec<uint8_t>;
  PackedMask packed{0, 0};
  const auto pack = [&](auto at) LANEWISE_INLINE_LAMBDA {
    uint64_t bits = 0;
    for (int lane = 0; lane < MaskWord::kFlags; lane += V::kLanes)
      bits |= flag_bits(load<uint8_t>(mask, at.skip(lane)) != V(0)) << lane;
    // An empty word is overwritten by the next: a branch would be mispredicted on sparse masks.
    words[packed.words] = {at.index, bits};
    packed.words += bits != 0 ? 1 : 0;
    packed.flags_set += __builtin_popcountll(bits);
  };
  int64_t start = 0;
  for (; start + MaskWord::kFlags <= size; start += MaskWord::kFlags) pack(Whole{start});
  if (start < size) pack(Partial{start, size - start});
  return packed;
}

}  // namespace

constexpr TakeTable takes = {resolve, gather, pick, pack_mask};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
