#pragma once

// The arithmetic of each pass, for any layout. A pass maps each element to a `value`, which it
// writes, or `gather`s into totals, or both.

#include "simd/math.h"
#include "ukernels/normalize/state.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

enum class Prefetch { kNothing, kOut, kNextX };

/// What a pass has unless it says otherwise.
template <class T, int TotalCount, bool Writes, class TotalType = RunningSum<T>>
struct Pass {
  using Lane = T;
  using Total = TotalType;
  /// Totals over a few elements, short enough to need no care about rounding.
  using Subtotals = Parts<T, TotalCount == 0 ? 1 : TotalCount>;
  static constexpr int kTotalCount = TotalCount;
  static constexpr bool kWrites = Writes;
  static constexpr bool kHasWeight = false;
  static constexpr bool kHasBias = false;
  /// Along rows, a pass that works in L1 meanwhile fetches what a later one would wait for.
  static constexpr Prefetch kPrefetch = Prefetch::kNothing;

  static LANEWISE_INLINE Subtotals nothing() {
    Subtotals subtotals;
    for (Vec<T>& subtotal : subtotals.vectors) subtotal = Total::kIdentity;
    return subtotals;
  }
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& /*statistics*/) { return x; }
  static LANEWISE_INLINE void gather(Subtotals& subtotals, Vec<T> v) {
    subtotals[0] = Total::combine(subtotals[0], v);
  }
  static LANEWISE_INLINE Vec<T> total(Slot<T> slot, int index = 0) {
    return Total::from(slot, index).value();
  }
};

/// center = max(x)
template <class T>
struct Max : Pass<T, 1, false, RunningMax<T>> {
  static LANEWISE_INLINE void settle(Slot<T> slot, Vec<T> /*count*/, Vec<T> /*epsilon*/) {
    slot.set(kCenter, Max::total(slot));
  }
};

/// scale = 1 / sum(exp(x - center)). The difference is NaN for NaN, +inf and a group of -inf.
template <class T, bool Writes>
struct Exp : Pass<T, 1, Writes> {
  static constexpr Prefetch kPrefetch = Prefetch::kNextX;

  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return exp_nonpositive(x - statistics.center);
  }
  static LANEWISE_INLINE void settle(Slot<T> slot, Vec<T> /*count*/, Vec<T> /*epsilon*/) {
    slot.set(kScale, Vec<T>(1) / Exp::total(slot));
  }
};

/// shift = log(sum(exp(x - center))). The terms that are 1 are counted apart from the rest, which
/// they would swamp, so that a log-probability near 0 keeps its digits.
template <class T>
struct LogExpSum : Pass<T, 2, false> {
  static constexpr Prefetch kPrefetch = Prefetch::kNextX;

  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return Exp<T, false>::value(x, statistics);
  }
  static LANEWISE_INLINE void gather(Parts<T, 2>& subtotals, Vec<T> term) {
    const Vec<T> one = keep_if(term == Vec<T>(1), term);
    subtotals[0] = subtotals[0] + (term - one);
    subtotals[1] = subtotals[1] + one;
  }
  static LANEWISE_INLINE void settle(Slot<T> slot, Vec<T> /*count*/, Vec<T> /*epsilon*/) {
    slot.set(kShift, log1p(LogExpSum::total(slot, 0) + (LogExpSum::total(slot, 1) - 1)));
  }
};

/// center = mean(x), as nearly as T holds it.
template <class T>
struct Mean : Pass<T, 1, false> {
  static LANEWISE_INLINE void settle(Slot<T> slot, Vec<T> count, Vec<T> /*epsilon*/) {
    slot.set(kCenter, Mean::total(slot) / count);
  }
};

/// shift = what the center lacks of the mean; scale = 1 / sqrt(variance + epsilon).
template <class T>
struct Variance : Pass<T, 2, false> {
  static constexpr Prefetch kPrefetch = Prefetch::kOut;

  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return x - statistics.center;
  }
  static LANEWISE_INLINE void gather(Parts<T, 2>& subtotals, Vec<T> deviation) {
    subtotals[0] = subtotals[0] + deviation;
    subtotals[1] = mul_add(deviation, deviation, subtotals[1]);
  }
  static LANEWISE_INLINE void settle(Slot<T> slot, Vec<T> count, Vec<T> epsilon) {
    const Vec<T> shift = Variance::total(slot, 0) / count;
    const Vec<T> variance = (Variance::total(slot, 1) / count) - (shift * shift);
    slot.set(kShift, shift);
    slot.set(kScale, Vec<T>(1) / sqrt(fast_max(Vec<T>(0), variance) + epsilon));
  }
};

/// scale = 1 / sqrt(mean(x^2) + epsilon)
template <class T>
struct MeanSquare : Pass<T, 1, false> {
  static LANEWISE_INLINE void gather(Parts<T, 1>& subtotals, Vec<T> x) {
    subtotals[0] = mul_add(x, x, subtotals[0]);
  }
  static LANEWISE_INLINE void settle(Slot<T> slot, Vec<T> count, Vec<T> epsilon) {
    slot.set(kScale, Vec<T>(1) / sqrt((MeanSquare::total(slot) / count) + epsilon));
  }
};

template <class T>
struct Scale : Pass<T, 0, true> {
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return x * statistics.scale;
  }
};

template <class T>
struct Shift : Pass<T, 0, true> {
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return (x - statistics.center) - statistics.shift;
  }
};

template <class T>
struct Standardize : Pass<T, 0, true> {
  static constexpr Prefetch kPrefetch = Prefetch::kNextX;

  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return Shift<T>::value(x, statistics) * statistics.scale;
  }
};

/// A last pass, followed by a weight and a bias.
template <class Base, bool HasWeight, bool HasBias>
struct Weighted : Base {
  static constexpr bool kHasWeight = HasWeight;
  static constexpr bool kHasBias = HasBias;
};

/// `read(tile.weight)` and `read(tile.bias)` give those of the elements in `v`.
template <class P, class T, class Read>
LANEWISE_INLINE Vec<T> weighted(Vec<T> v, const GroupTile& tile, Read read) {
  if constexpr (P::kHasWeight && P::kHasBias) return mul_add(v, read(tile.weight), read(tile.bias));
  if constexpr (P::kHasWeight) return v * read(tile.weight);
  if constexpr (P::kHasBias) return v + read(tile.bias);
  return v;
}

/// Adds to the totals in a slot, or starts them.
template <class P, class T>
LANEWISE_INLINE void add_to_totals(Slot<T> slot, const typename P::Subtotals& subtotals,
                                   bool is_first) {
  for (int index = 0; index < P::kTotalCount; ++index) {
    auto total = P::Total::of(subtotals[index]);
    if (!is_first) {
      total = P::Total::from(slot, index);
      total.add(subtotals[index]);
    }
    total.save(slot, index);
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
