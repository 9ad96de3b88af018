#pragma once

// Walking a row of any length with one loop body, without touching a byte past its end.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

/// A step of a row at which every lane is in use.
struct Whole {
  /// The step that starts `lanes` further on, for bodies of several vectors.
  LANEWISE_INLINE Whole skip(int lanes) const { return {index + lanes}; }

  int64_t index;
};

/// A whole step that was moved back to end with the row.
struct Overlapping : Whole {};

/// A step at which only the first `count` elements exist, which may be none.
struct Partial {
  LANEWISE_INLINE Partial skip(int lanes) const {
    return count > lanes ? Partial{index + lanes, count - lanes} : Partial{index, 0};
  }
  LANEWISE_INLINE int64_t at_most(int lanes) const { return count < lanes ? count : lanes; }

  int64_t index;
  int64_t count;
};

/// Elements of a row of T into the first `Lanes` lanes.
template <class T, int Lanes = Vec<T>::kLanes>
LANEWISE_INLINE Vec<T> load(const std::byte* row, Whole at) {
  return load_low<T, Lanes * sizeof(T)>(row + (at.index * sizeof(T)));
}

template <class T, int Lanes = Vec<T>::kLanes>
LANEWISE_INLINE Vec<T> load(const std::byte* row, Partial at) {
  return load_partial<T>(row + (at.index * sizeof(T)), at.at_most(Lanes) * sizeof(T));
}

/// The first `Lanes` lanes to a row of T.
template <int Lanes, class T>
LANEWISE_INLINE void store_first(std::byte* row, Whole at, Vec<T> v) {
  const typename Vec<T>::Raw lanes = v.raw;
  if constexpr (Lanes == Vec<T>::kLanes) {
    store(row + (at.index * sizeof(T)), v);
  } else {
    std::memcpy(row + (at.index * sizeof(T)), &lanes, Lanes * sizeof(T));
  }
}

template <int Lanes, class T>
LANEWISE_INLINE void store_first(std::byte* row, Partial at, Vec<T> v) {
  store_partial(row + (at.index * sizeof(T)), v, at.at_most(Lanes) * sizeof(T));
}

template <class Step, class T>
LANEWISE_INLINE void store(std::byte* row, Step at, Vec<T> v) {
  store_first<Vec<T>::kLanes>(row, at, v);
}

/// Gives the vector at each step of a row, or of a splat: one element that stands for a row.
template <class T, bool IsSplat>
LANEWISE_INLINE auto row_reader(const std::byte* row) {
  return [row, first = Vec<T>(load_scalar<T>(row))](auto at)
             LANEWISE_INLINE_LAMBDA { return IsSplat ? first : load<T>(row, at); };
}

/// Asks for a cache line that may lie outside any buffer, which cannot fault.
LANEWISE_INLINE void prefetch(const std::byte* base, int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave a buffer.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset));
}

LANEWISE_INLINE bool is_aligned(const void* address, size_t bytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

/// Streaming part of a cache line is slow, so a row must end on a line or be long.
constexpr bool suits_streaming(int64_t row_bytes) {
  return row_bytes % kCacheLineBytes == 0 || row_bytes >= 256 * kCacheLineBytes;
}

/// Writes a row, past the caches if that is asked for, the ISA can, and the row starts on a cache
/// line.
class RowWriter {
 public:
  LANEWISE_INLINE RowWriter(std::byte* row, bool streams)
      : row_(row), streams_(kIsX86 && streams && is_aligned(row, kCacheLineBytes)) {}

  /// The first `Lanes` lanes, or all.
  template <int Lanes = 0, class Step, class T>
  LANEWISE_INLINE void write(Step at, Vec<T> v) const {
    constexpr int kLanes = Lanes != 0 ? Lanes : Vec<T>::kLanes;
    if constexpr (kIs<Step, Whole> && kLanes == Vec<T>::kLanes) {
      if (__builtin_expect(streams_, 0)) return store_streaming(row_ + (at.index * sizeof(T)), v);
    }
    store_first<kLanes>(row_, at, v);
  }

 private:
  std::byte* row_;
  bool streams_;
};

/// Calls `write(step, compute(step))` over `count` elements, `Lanes` at a time.
///
/// A last step that does not fill its lanes is moved back to overlap the one before, which is
/// cheaper than partial loads. It is computed before that one is written, so that an output may be
/// an input; and no earlier, since a load out of order upsets the hardware's prefetching.
template <int Lanes, int Unroll = 1, class Compute, class Write>
LANEWISE_INLINE void map_row(int64_t count, Compute compute, Write write) {
  if (__builtin_expect(count < Lanes, 0)) {
    write(Partial{0, count}, compute(Partial{0, count}));
    return;
  }
  const int64_t excess = count % Lanes;
  const int64_t end = excess == 0 ? count : count - excess - Lanes;
  Whole at{0};
  if constexpr (Unroll > 1) {
    for (; at.index + (Unroll * Lanes) <= end; at = at.skip(Unroll * Lanes)) {
      // With no store between them, the compiler may interleave the steps.
      decltype(compute(at)) results[Unroll];
#pragma GCC unroll 4
      for (int i = 0; i < Unroll; ++i) results[i] = compute(at.skip(i * Lanes));
#pragma GCC unroll 4
      for (int i = 0; i < Unroll; ++i) write(at.skip(i * Lanes), results[i]);
    }
  }
  for (; at.index < end; at = at.skip(Lanes)) write(at, compute(at));
  if (excess == 0) return;
  const Overlapping last{{count - Lanes}};
  const auto last_result = compute(last);
  write(at, compute(at));
  write(last, last_result);
}

}  // namespace
}  // namespace lanewise::simd
