#pragma once

// A pass over groups that lie down columns. It walks along the rows, a band of them at a time:
// going down a strip instead would use few of the cache's sets, and defeat its prefetchers.

#include "ukernels/normalize/passes.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// With x and out, as many rows as L1 has ways, since a stride may put them all in one set.
constexpr int kBandRows = 4;

/// `count` rows from `first` on, one vector wide.
template <class P, class Step>
LANEWISE_INLINE void sweep_band(const GroupTile& tile, const GroupState& state, int64_t first,
                                int64_t count, Step at) {
  using T = typename P::Lane;
  const Slot<T> slot(state, at.index);
  const Statistics<T> statistics = slot.statistics();
  // Loading before any store lets the compiler interleave the rows.
  const auto x_at = [&](int i) LANEWISE_INLINE_LAMBDA {
    return i < count ? load<T>(tile.x.data + ((first + i) * tile.x.stride), at) : statistics.center;
  };
  auto values = values_of<P, kBandRows>(x_at, statistics);
  apply_weights<P>(values, tile, [=](const std::byte* weights, int i) LANEWISE_INLINE_LAMBDA {
    return Vec<T>(i < count ? load_scalar<T>(weights + ((first + i) * sizeof(T))) : 0);
  });
  typename P::Subtotals subtotals = P::nothing();
  for (int i = 0; i < kBandRows && i < count; ++i) {
    if constexpr (P::kWrites) store(tile.out.data + ((first + i) * tile.out.stride), at, values[i]);
    P::gather(subtotals, values[i]);
  }
  add_to_totals<P>(slot, subtotals, tile.is_first && first == 0);
}

template <class P>
void sweep_columns(const GroupTile& given_tile, const GroupState& given_state) {
  constexpr int kLanes = Vec<typename P::Lane>::kLanes;
  // Copies, which stores through byte pointers cannot be suspected of changing.
  const GroupTile tile = given_tile;
  const GroupState state = given_state;
  const int64_t whole = state.groups - (state.groups % kLanes);

  for (int64_t first = 0; first < tile.length; first += kBandRows) {
    const int64_t count = tile.length - first < kBandRows ? tile.length - first : kBandRows;
    if (count == kBandRows) {
      for (Whole at{0}; at.index < whole; at = at.skip(kLanes))
        sweep_band<P>(tile, state, first, kBandRows, at);
    } else {
      for (Whole at{0}; at.index < whole; at = at.skip(kLanes))
        sweep_band<P>(tile, state, first, count, at);
    }
    if (whole < state.groups) {
      sweep_band<P>(tile, state, first, count, Partial{whole, state.groups - whole});
    }
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
