#pragma once

// The arithmetic of each pass, for any layout. A pass maps each element to a `value`, which it
// writes, or `gather`s into totals, or both. The totals are then `finalize`d into statistics.

#include "simd/math/math.h"
#include "ukernels/normalize/state.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

enum class Prefetch { kNothing, kOut, kNextX };

/// What a pass has unless it says otherwise.
template <class T, int TotalCount, bool Writes, class TotalType = RunningSum<T>>
struct PassDefaults {
  using Lane = T;
  using Total = TotalType;
  /// Totals over a few elements, short enough to need no care about rounding.
  using Subtotals = Parts<T, TotalCount == 0 ? 1 : TotalCount>;
  static constexpr int kTotalCount = TotalCount;
  static constexpr bool kWrites = Writes;
  static constexpr bool kTakesWeight = false;
  static constexpr bool kTakesBias = false;
  /// Rounds the product with the weight before it adds the bias.
  static constexpr bool kIsExact = false;
  /// Along rows, a pass that works in L1 meanwhile fetches what a later one would wait for.
  static constexpr Prefetch kPrefetch = Prefetch::kNothing;

  static LANEWISE_INLINE Subtotals nothing() {
    Subtotals subtotals;
    for (Vec<T>& subtotal : subtotals.vectors) subtotal = Total::kIdentity;
    return subtotals;
  }
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& /*statistics*/) { return x; }
  /// The second half of a `value` that is long enough to be worth cutting in two.
  static LANEWISE_INLINE Vec<T> complete(Vec<T> v) { return v; }
  static LANEWISE_INLINE void gather(Subtotals& subtotals, Vec<T> v) {
    subtotals[0] = Total::combine(subtotals[0], v);
  }
};

/// center = max(x)
template <class T>
struct Max : PassDefaults<T, 1, false, RunningMax<T>> {
  static LANEWISE_INLINE void finalize(Statistics<T>& statistics, const Vec<T>* totals,
                                       Vec<T> /*count*/, Vec<T> /*epsilon*/) {
    statistics.center = totals[0];
  }
};

/// scale = 1 / sum(exp(x - center)). The difference is NaN for NaN, +inf and a group of -inf.
template <class T, bool Writes>
struct Exp : PassDefaults<T, 1, Writes> {
  static constexpr Prefetch kPrefetch = Prefetch::kNextX;

  static LANEWISE_INLINE ExpParts<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return split_clamped(x - statistics.center);
  }
  static LANEWISE_INLINE Vec<T> complete(ExpParts<T> parts) { return coarse_exp_of_parts(parts); }
  static LANEWISE_INLINE void finalize(Statistics<T>& statistics, const Vec<T>* totals,
                                       Vec<T> /*count*/, Vec<T> /*epsilon*/) {
    statistics.scale = Vec<T>(1) / totals[0];
  }
};

/// shift = log(sum(exp(x - center))). The terms that are 1 are counted apart from the rest, which
/// they would swamp, so that a log-probability near 0 keeps its digits.
template <class T>
struct LogExpSum : PassDefaults<T, 2, false> {
  static constexpr Prefetch kPrefetch = Prefetch::kNextX;

  static LANEWISE_INLINE ExpParts<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return Exp<T, false>::value(x, statistics);
  }
  static LANEWISE_INLINE Vec<T> complete(ExpParts<T> parts) { return coarse_exp_of_parts(parts); }
  static LANEWISE_INLINE void gather(Parts<T, 2>& subtotals, Vec<T> term) {
    const Vec<T> one = keep_if(term == Vec<T>(1), term);
    subtotals[0] = subtotals[0] + (term - one);
    subtotals[1] = subtotals[1] + one;
  }
  static LANEWISE_INLINE void finalize(Statistics<T>& statistics, const Vec<T>* totals,
                                       Vec<T> /*count*/, Vec<T> /*epsilon*/) {
    statistics.shift = log1p(totals[0] + (totals[1] - 1));
  }
};

/// center = mean(x), as nearly as T holds it.
template <class T>
struct Mean : PassDefaults<T, 1, false> {
  static LANEWISE_INLINE void finalize(Statistics<T>& statistics, const Vec<T>* totals,
                                       Vec<T> count, Vec<T> /*epsilon*/) {
    statistics.center = totals[0] / count;
  }
};

/// shift = what the center lacks of the mean; scale = 1 / sqrt(variance + epsilon).
template <class T>
struct Variance : PassDefaults<T, 2, false> {
  static constexpr Prefetch kPrefetch = Prefetch::kOut;

  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return x - statistics.center;
  }
  static LANEWISE_INLINE void gather(Parts<T, 2>& subtotals, Vec<T> deviation) {
    subtotals[0] = subtotals[0] + deviation;
    subtotals[1] = mul_add(deviation, deviation, subtotals[1]);
  }
  static LANEWISE_INLINE void finalize(Statistics<T>& statistics, const Vec<T>* totals,
                                       Vec<T> count, Vec<T> epsilon) {
    const Vec<T> shift = totals[0] / count;
    const Vec<T> variance = (totals[1] / count) - (shift * shift);
    statistics.shift = shift;
    statistics.scale = Vec<T>(1) / sqrt(fast_max(Vec<T>(0), variance) + epsilon);
  }
};

/// scale = 1 / sqrt(mean(x^2) + epsilon)
template <class T>
struct MeanSquare : PassDefaults<T, 1, false> {
  static LANEWISE_INLINE void gather(Parts<T, 1>& subtotals, Vec<T> x) {
    subtotals[0] = mul_add(x, x, subtotals[0]);
  }
  static LANEWISE_INLINE void finalize(Statistics<T>& statistics, const Vec<T>* totals,
                                       Vec<T> count, Vec<T> epsilon) {
    statistics.scale = Vec<T>(1) / sqrt((totals[0] / count) + epsilon);
  }
};

template <class T>
struct Scale : PassDefaults<T, 0, true> {
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return x * statistics.scale;
  }
};

template <class T>
struct Shift : PassDefaults<T, 0, true> {
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return (x - statistics.center) - statistics.shift;
  }
};

template <class T>
struct Standardize : PassDefaults<T, 0, true> {
  static constexpr Prefetch kPrefetch = Prefetch::kNextX;

  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return Shift<T>::value(x, statistics) * statistics.scale;
  }
};

/// scale = sqrt(mean((x - center)^2) + epsilon)
template <class T>
struct Spread : MeanSquare<T> {
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return x - statistics.center;
  }
  static LANEWISE_INLINE void finalize(Statistics<T>& statistics, const Vec<T>* totals,
                                       Vec<T> count, Vec<T> epsilon) {
    statistics.scale = sqrt((totals[0] / count) + epsilon);
  }
};

template <class T>
struct Quotient : PassDefaults<T, 0, true> {
  static constexpr bool kIsExact = true;

  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return (x - statistics.center) / statistics.scale;
  }
};

/// A last pass, followed by the tile's weight, and perhaps its bias, where it has them.
template <class Base, bool TakesBias>
struct Weighted : Base {
  static constexpr bool kTakesWeight = true;
  static constexpr bool kTakesBias = TakesBias;
};

/// The values of `x_at(0)` and the vectors after it, each half done for all before the next.
template <class P, int Count, class T, class Read>
LANEWISE_INLINE Parts<T, Count> values_of(Read x_at, const Statistics<T>& statistics) {
  decltype(P::value(x_at(0), statistics)) begun[Count];
  Parts<T, Count> values;
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) begun[i] = P::value(x_at(i), statistics);
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) values[i] = P::complete(begun[i]);
  return values;
}

/// `read(tile.weight, i)` and `read(tile.bias, i)` give those of the elements in `values[i]`.
template <class P, class T, int Count, class Read>
LANEWISE_INLINE void apply_weights(Parts<T, Count>& values, const GroupTile& tile, Read read) {
  const bool has_weight = P::kTakesWeight && tile.weight != nullptr;
  const bool has_bias = P::kTakesBias && tile.bias != nullptr;
  if (has_weight && has_bias) {
    for (int i = 0; i < Count; ++i)
      values[i] = P::kIsExact ? (values[i] * read(tile.weight, i)) + read(tile.bias, i)
                              : mul_add(values[i], read(tile.weight, i), read(tile.bias, i));
  } else if (has_weight) {
    for (int i = 0; i < Count; ++i) values[i] = values[i] * read(tile.weight, i);
  } else if (has_bias) {
    for (int i = 0; i < Count; ++i) values[i] = values[i] + read(tile.bias, i);
  }
}

template <class P, class T>
LANEWISE_INLINE typename P::Subtotals totals_in(Slot<T> slot) {
  typename P::Subtotals totals;
  for (int index = 0; index < P::kTotalCount; ++index) {
    totals[index] = P::Total::from(slot, index).value();
  }
  return totals;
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
