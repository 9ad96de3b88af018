#pragma once

// Whole operators over long rows. Each pass runs a row behind the one before, in the same loop, so
// that loads from memory, arithmetic and stores all go on at once.

#include "ukernels/normalize/finalize.h"
#include "ukernels/normalize/rows.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class T>
class Pipeline {
 public:
  LANEWISE_INLINE Pipeline(const GroupTile& tile, int64_t rows)
      : tile_(tile),
        rows_(rows),
        fresh_(fresh_lanes<T>(tile.length)),
        count_(static_cast<T>(tile.length)),
        epsilon_(static_cast<T>(tile.epsilon)) {}

  /// Does nothing if there is no such row.
  template <class P, Prefetch Fetches = Prefetch::kNothing>
  LANEWISE_INLINE RowSweep<P, Fetches> sweep(int64_t row,
                                             const Statistics<T>& statistics = {}) const {
    return {tile_, row, statistics, static_cast<uint64_t>(row) < static_cast<uint64_t>(rows_)};
  }

  template <class... Sweeps>
  LANEWISE_INLINE void run(Sweeps&... sweeps) const {
    sweep_together<T>(tile_.length, fresh_, sweeps...);
  }

  template <class P, Prefetch Fetches>
  LANEWISE_INLINE void finalize(const RowSweep<P, Fetches>& finished,
                                Statistics<T>& statistics) const {
    Vec<T> totals[P::kTotalCount];
    for (int i = 0; i < P::kTotalCount; ++i) totals[i] = finished.total(i);
    P::finalize(statistics, totals, count_, epsilon_);
  }

 private:
  // A copy, which stores through byte pointers cannot be suspected of changing.
  const GroupTile tile_;
  int64_t rows_;
  Mask<T> fresh_;
  Vec<T> count_;
  Vec<T> epsilon_;
};

template <class T>
void softmax_rows(const GroupTile& tile, const GroupState& state) {
  const int64_t rows = state.groups;
  GroupTile in_place = tile;
  in_place.x = tile.out;
  const Pipeline<T> inputs(tile, rows);
  const Pipeline<T> results(in_place, rows);
  Statistics<T> statistics{};
  for (int64_t row = 0; row < rows + 2; ++row) {
    auto max = inputs.template sweep<Max<T>, Prefetch::kNextX>(row);
    auto exp = inputs.template sweep<Exp<T, true>>(row - 1, statistics);
    auto scale = results.template sweep<Scale<T>>(row - 2, statistics);
    inputs.run(max, scale, exp);
    inputs.finalize(max, statistics);
    inputs.finalize(exp, statistics);
  }
}

/// Returns how many rows it wrote: it stops at the first that is out of range.
template <class T>
[[gnu::noinline]] int64_t rms_norm_rows(const GroupTile& tile, int64_t rows) {
  const Pipeline<T> pipeline(tile, rows);
  Statistics<T> statistics{};
  for (int64_t row = 0;; ++row) {
    auto squares = pipeline.template sweep<MeanSquare<T>>(row);
    auto scale = pipeline.template sweep<Weighted<Scale<T>, false>>(row - 1, statistics);
    pipeline.run(squares, scale);
    if (row == rows) return row;
    pipeline.finalize(squares, statistics);
    if (!is_in_range<T>(statistics.scale.raw[0])) return row;
  }
}

/// A layer norm as users write it out: only its two sums may round otherwise than NumPy's do.
template <class T>
void standardize_rows(const GroupTile& tile, const GroupState& state) {
  const int64_t rows = state.groups;
  const Pipeline<T> pipeline(tile, rows);
  Statistics<T> centered{};
  Statistics<T> finalized{};
  for (int64_t row = 0; row < rows + 2; ++row) {
    auto mean = pipeline.template sweep<Mean<T>>(row);
    auto spread = pipeline.template sweep<Spread<T>>(row - 1, centered);
    auto quotient = pipeline.template sweep<Weighted<Quotient<T>, true>>(row - 2, finalized);
    pipeline.run(mean, spread, quotient);
    finalized = centered;
    pipeline.finalize(spread, finalized);
    pipeline.finalize(mean, centered);
  }
}

/// The mean of a row's first elements. For noise, 199 in 200 are within half a standard deviation.
template <class T>
LANEWISE_INLINE Vec<T> guess_mean(const std::byte* row) {
  constexpr int kSample = 32;
  static_assert(kSample <= kOverlappedRow);
  constexpr int kLanes = Vec<T>::kLanes;
  const Vec<T> sums = combine_pairwise<RunningSum<T>, kSample / kLanes>(
      [row](int n) LANEWISE_INLINE_LAMBDA { return load<T>(row, Whole{n * kLanes}); });
  return combine_lanes<RunningSum<T>>(sums).raw[0] / kSample;
}

/// Variance corrects for a center that is off the mean, and loses nothing to one that is near it.
/// So a guess replaces the pass for the mean, and a row for which it was poor is measured again.
/// Returns as `rms_norm_rows` does.
template <class T>
[[gnu::noinline]] int64_t layer_norm_rows(const GroupTile& tile, int64_t rows) {
  const Rows x = tile.x;
  const auto count = static_cast<T>(tile.length);
  const Pipeline<T> pipeline(tile, rows);
  Statistics<T> finalized{};
  bool is_retry = false;
  for (int64_t row = 0;; row += is_retry ? 0 : 1) {
    Statistics<T> next{finalized.center + finalized.shift, 0, 0, 0};
    if (!is_retry && row < rows) next.center = guess_mean<T>(x.data + (row * x.stride));
    auto variance = pipeline.template sweep<Variance<T>>(row, next);
    auto standardize =
        pipeline.template sweep<Weighted<Standardize<T>, true>>(is_retry ? -1 : row - 1, finalized);
    pipeline.run(variance, standardize);
    if (row == rows) return row;
    pipeline.finalize(variance, next);
    finalized = next;

    // Near is within half a standard deviation, when the shift makes up a fifth of the squares.
    const T shift = next.shift.raw[0];
    const T squares = variance.total(1);
    const bool is_near = 5 * count * shift * shift <= squares && squares < Float<T>::kInfinity;
    is_retry = !is_near && !is_retry;
    if (!is_retry && !is_in_range<T>(next.scale.raw[0])) return row;
  }
}

/// The norm of a tile's first row, which is out of range, one pass at a time.
template <class Last, class... Gathering>
[[gnu::noinline]] void rescaled_row(GroupTile tile) {
  using T = typename Last::Lane;
  alignas(kCacheLineBytes) std::byte fields[GroupState::kFields * kCacheLineBytes] = {};
  const GroupState state{fields, kCacheLineBytes, 1};
  tile.is_first = true;
  sweep_rows<Magnitude<T>>(tile, state);
  choose_factors<T>(state, tile.length, tile.epsilon);
  sweep_rows<Rescale<T>>(tile, state);
  tile.x = tile.out;
  ((sweep_rows<Gathering>(tile, state),
    finalize<Gathering, true>(state, tile.length, tile.epsilon)),
   ...);
  sweep_rows<Last>(tile, state);
}

/// A norm by `Overlapped`, and by the passes that follow it for each row that it stops at.
template <auto Overlapped, class Last, class... Gathering>
void norm_rows(const GroupTile& given_tile, const GroupState& state) {
  GroupTile tile = given_tile;
  const auto skip = [&tile](int64_t rows) LANEWISE_INLINE_LAMBDA {
    tile.x.data += rows * tile.x.stride;
    tile.out.data += rows * tile.out.stride;
  };
  for (int64_t left = state.groups;; skip(1)) {
    tile.epsilon = scaled_epsilon<typename Last::Lane>(given_tile.epsilon);
    const int64_t done = Overlapped(tile, left);
    if (done == left) return;
    skip(done);
    tile.epsilon = given_tile.epsilon;
    rescaled_row<Last, Gathering...>(tile);
    left -= done + 1;
    if (left == 0) return;
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
