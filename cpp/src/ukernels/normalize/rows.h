#pragma once

// A pass over groups that lie along rows.

#include "ukernels/normalize/passes.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <int Distance>
struct LanesApart {
  static constexpr int source(int lane, int /*lanes*/) { return lane ^ Distance; }
};

/// Combines the lanes of a vector pairwise.
template <class Total, class T, int Distance = Vec<T>::kLanes / 2>
LANEWISE_INLINE T across_lanes(Vec<T> v) {
  if constexpr (Distance == 0) {
    return v.raw[0];
  } else {
    return across_lanes<Total, T, Distance / 2>(
        Total::combine(v, shuffle<LanesApart<Distance>>(v, v)));
  }
}

/// The lanes of a row's last vector that the whole vectors before it do not cover.
template <class T>
LANEWISE_INLINE Mask<T> fresh_lanes(int64_t length) {
  static constexpr T kRemaining[] = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  constexpr int kLanes = Vec<T>::kLanes;
  return load<T>(kRemaining + 16 - kLanes) <= Vec<T>(static_cast<T>((length - 1) % kLanes));
}

/// Sweeps one row, and returns its totals with the lanes yet to be combined.
template <class P, class T = typename P::Lane>
LANEWISE_INLINE typename P::Subtotals sweep_row(const GroupTile& tile, const std::byte* x,
                                                std::byte* out, const Statistics<T>& statistics,
                                                Mask<T> fresh) {
  using Total = typename P::Total;
  constexpr int kLanes = Vec<T>::kLanes;
  // Enough independent additions to hide their latency.
  constexpr int kChains = 4;
  // No subtotal takes more than 16 terms, which keeps the error to that of a pairwise sum.
  constexpr int64_t kStretch = 16 * kChains * kLanes;

  const auto compute = [&](Whole at) LANEWISE_INLINE_LAMBDA {
    const auto read = [at](const std::byte* row) { return load<T>(row, at); };
    return weighted<P>(P::value(read(x), statistics), tile, read);
  };
  const auto finish = [&](typename P::Subtotals& subtotals, Whole at, Vec<T> v)
                          LANEWISE_INLINE_LAMBDA {
                            if constexpr (P::kWrites) store(out, at, v);
                            P::gather(subtotals, v);
                          };

  // The last vector overlaps the one before, so a pass that may write in place computes it first.
  // The others leave it to the end, since a load out of order upsets the hardware's prefetching.
  const Whole last{tile.length - kLanes};
  const Vec<T> last_value = P::kWrites ? compute(last) : Vec<T>(0);
  typename P::Subtotals result = P::nothing();

  Whole at{0};
  const auto add_stretch = [&](int64_t end) LANEWISE_INLINE_LAMBDA {
    typename P::Subtotals chains[kChains] = {P::nothing(), P::nothing(), P::nothing(),
                                             P::nothing()};
    for (; at.index + ((kChains - 1) * kLanes) < end; at = at.skip(kChains * kLanes)) {
      for (int line = 0; line < kChains * kVectorBytes; line += kCacheLineBytes) {
        const int64_t offset = (at.index * sizeof(T)) + line;
        if constexpr (P::kPrefetch == Prefetch::kOut) __builtin_prefetch(out + offset, 1);
        if constexpr (P::kPrefetch == Prefetch::kNextX)
          __builtin_prefetch(x + tile.next_x + offset);
      }
      // Loading before any store lets the compiler interleave the chains.
      Vec<T> values[kChains];
#pragma GCC unroll 4
      for (int i = 0; i < kChains; ++i) values[i] = compute(at.skip(i * kLanes));
#pragma GCC unroll 4
      for (int i = 0; i < kChains; ++i) finish(chains[i], at.skip(i * kLanes), values[i]);
    }
#pragma GCC unroll 1
    for (; at.index < end; at = at.skip(kLanes)) finish(chains[0], at, compute(at));
    for (int i = 0; i < P::kTotalCount; ++i) {
      result[i] = Total::combine(Total::combine(chains[0][i], chains[1][i]),
                                 Total::combine(chains[2][i], chains[3][i]));
    }
  };
  if (P::kTotalCount == 0 || last.index <= kStretch) {
    add_stretch(last.index);
  } else {
    Total totals[2] = {Total::of(Total::kIdentity), Total::of(Total::kIdentity)};
    while (at.index < last.index) {
      add_stretch(last.index - at.index < kStretch ? last.index : at.index + kStretch);
      for (int i = 0; i < P::kTotalCount; ++i) totals[i].add(result[i]);
    }
    for (int i = 0; i < P::kTotalCount; ++i) result[i] = totals[i].value();
  }
  if constexpr (P::kWrites) store(out, last, last_value);
  P::gather(result,
            select(fresh, P::kWrites ? last_value : compute(last), Vec<T>(Total::kIdentity)));
  return result;
}

template <class P>
void sweep_rows(const GroupTile& given_tile, const GroupState& given_state) {
  using T = typename P::Lane;
  constexpr int kLanes = Vec<T>::kLanes;
  // Copies, which stores through byte pointers cannot be suspected of changing.
  const GroupTile tile = given_tile;
  const GroupState state = given_state;
  const Mask<T> fresh = fresh_lanes<T>(tile.length);

  for (int64_t first = 0; first < state.groups; first += kLanes) {
    const int64_t count = state.groups - first < kLanes ? state.groups - first : kLanes;
    typename P::Subtotals by_row = P::nothing();
    for (int64_t lane = 0; lane < count; ++lane) {
      const int64_t row = first + lane;
      const auto subtotals = sweep_row<P>(tile, tile.x.data + (row * tile.x.stride),
                                          tile.out.data + (row * tile.out.stride),
                                          Slot<T>(state, row).first_statistics(), fresh);
      for (int i = 0; i < P::kTotalCount; ++i) {
        by_row[i].raw[lane] = across_lanes<typename P::Total>(subtotals[i]);
      }
    }
    add_to_totals<P>(Slot<T>(state, first), by_row, tile.is_first);
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
