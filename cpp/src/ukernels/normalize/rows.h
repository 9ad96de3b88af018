#pragma once

// Passes over groups that lie along rows.

#include "simd/fold.h"
#include "ukernels/normalize/passes.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// Enough independent vectors to hide one another's latency.
constexpr int kStepVectors = 4;

/// The lanes of a row's last vector that the whole vectors before it do not cover.
template <class T>
LANEWISE_INLINE Mask<T> fresh_lanes(int64_t length) {
  static constexpr T kRemaining[] = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  constexpr int kLanes = Vec<T>::kLanes;
  return load<T>(kRemaining + 16 - kLanes) <= Vec<T>(static_cast<T>((length - 1) % kLanes));
}

/// One pass over one row, for `sweep_together` to drive. It does nothing unless `is_on`.
template <class P, Prefetch Fetches = Prefetch::kNothing>
class RowSweep {
  using T = typename P::Lane;
  using Total = typename P::Total;
  using Subtotals = typename P::Subtotals;
  static constexpr int kLanes = Vec<T>::kLanes;

 public:
  LANEWISE_INLINE RowSweep(const GroupTile& tile, int64_t row, const Statistics<T>& statistics,
                           bool is_on)
      : tile_(tile),
        x_(tile.x.data + ((is_on ? row : 0) * tile.x.stride)),
        out_(tile.out.data + ((is_on ? row : 0) * tile.out.stride)),
        is_on_(is_on),
        statistics_(statistics) {}

  /// The last vector overlaps the one before, so a pass that may write in place computes it first.
  /// The others leave it to the end, since a load out of order upsets the hardware's prefetching.
  LANEWISE_INLINE void open(Whole last) {
    if (P::kWrites && is_on_) last_value_ = compute<1>(last)[0];
  }

  template <int Count>
  LANEWISE_INLINE void step(Whole at) {
    if (__builtin_expect(!is_on_, 0)) return;
    for (int line = 0; line + kCacheLineBytes <= Count * kVectorBytes; line += kCacheLineBytes) {
      const int64_t offset = (at.index * sizeof(T)) + line;
      if constexpr (Fetches == Prefetch::kOut) prefetch(out_, offset);
      if constexpr (Fetches == Prefetch::kNextX) prefetch(x_, tile_.next_x + offset);
    }
    const Parts<T, Count> values = compute<Count>(at);
    Subtotals of_step = P::nothing();
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      if constexpr (P::kWrites) store(out_, at.skip(i * kLanes), values[i]);
      P::gather(of_step, values[i]);
    }
    for (int i = 0; i < P::kTotalCount; ++i) stretch_[i] = Total::combine(stretch_[i], of_step[i]);
  }

  LANEWISE_INLINE void end_stretch() {
    for (int i = 0; i < P::kTotalCount; ++i) carried_[i].add(stretch_[i]);
    stretch_ = P::nothing();
  }

  LANEWISE_INLINE void close(Whole last, Mask<T> fresh) {
    if (!is_on_) return;
    if constexpr (P::kWrites) store(out_, last, last_value_);
    const Vec<T> value = P::kWrites ? last_value_ : compute<1>(last)[0];
    P::gather(stretch_, select(fresh, value, Vec<T>(Total::kIdentity)));
  }

  LANEWISE_INLINE void add_stretches() {
    for (int i = 0; i < P::kTotalCount; ++i) {
      stretch_[i] = Total::combine(stretch_[i], carried_[i].value());
    }
  }

  /// Of the whole row, once it is swept.
  LANEWISE_INLINE T total(int index) const { return combine_lanes<Total>(stretch_[index]).raw[0]; }

 private:
  /// Loading before any store lets the compiler interleave the vectors.
  template <int Count>
  LANEWISE_INLINE Parts<T, Count> compute(Whole at) const {
    const auto read = [at](const std::byte* row, int i)
                          LANEWISE_INLINE_LAMBDA { return load<T>(row, at.skip(i * kLanes)); };
    auto values =
        values_of<P, Count>([&](int i) LANEWISE_INLINE_LAMBDA { return read(x_, i); }, statistics_);
    apply_weights<P>(values, tile_, read);
    return values;
  }

  const GroupTile& tile_;
  const std::byte* x_;
  std::byte* out_;
  bool is_on_;
  Statistics<T> statistics_;
  Vec<T> last_value_ = 0;
  Subtotals stretch_ = P::nothing();
  Total carried_[2] = {Total::of(Total::kIdentity), Total::of(Total::kIdentity)};
};

/// Takes several RowSweeps along their rows side by side. `fresh` is `fresh_lanes(length)`.
template <class T, class... Sweeps>
LANEWISE_INLINE void sweep_together(int64_t length, Mask<T> fresh, Sweeps&... sweeps) {
  constexpr int kLanes = Vec<T>::kLanes;
  constexpr int64_t kStep = kStepVectors * kLanes;
  // No subtotal takes more than 16 steps, which keeps the error near that of a pairwise sum.
  constexpr int64_t kStretch = 16 * kStep;
  const Whole last{length - kLanes};
  const int64_t vectors_end = length & -kLanes;
  const int64_t steps_end = length & -kStep;

  if (vectors_end < length) (sweeps.open(last), ...);
  Whole at{0};
  for (;;) {
    const int64_t end = steps_end - at.index < kStretch ? steps_end : at.index + kStretch;
    // The odds tell GCC that this loop comes first when registers run out.
    for (; __builtin_expect_with_probability(at.index < end, 1, 0.99); at = at.skip(kStep)) {
      (sweeps.template step<kStepVectors>(at), ...);
    }
    if (__builtin_expect(end == steps_end, 1)) break;
    (sweeps.end_stretch(), ...);
  }
#pragma GCC unroll 1
  for (; at.index < vectors_end; at = at.skip(kLanes)) (sweeps.template step<1>(at), ...);
  if (vectors_end < length) (sweeps.close(last, fresh), ...);
  if (steps_end > kStretch) (sweeps.add_stretches(), ...);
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
      RowSweep<P, P::kPrefetch> sweep(tile, row, Slot<T>(state, row).first_statistics(), true);
      sweep_together<T>(tile.length, fresh, sweep);
      for (int i = 0; i < P::kTotalCount; ++i) by_row[i].raw[lane] = sweep.total(i);
    }
    add_to_totals<P>(Slot<T>(state, first), by_row, tile.is_first);
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
