#pragma once

// A norm's squares can overflow or underflow although its results are ordinary numbers. That shows
// in the final scale. Such a group is multiplied by a power of two that brings it near 1, and its
// epsilon by the square of that, and is measured again. Other groups get the factor 1.

#include <cstring>

#include "ukernels/normalize/passes.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// Up to this scale, what underflow takes from the squares is below the rounding of their mean.
template <class T>
constexpr T kLargestScale = sizeof(T) == sizeof(float) ? 0x1p50 : 0x1p480;

/// Overflow leaves a scale of 0 or NaN.
template <class T>
LANEWISE_INLINE bool is_in_range(T scale) {
  return scale > 0 && scale <= kLargestScale<T>;
}

template <class T>
bool are_in_range(const GroupState& state) {
  constexpr int kLanes = Vec<T>::kLanes;
  int64_t group = 0;
  for (; group + kLanes <= state.groups; group += kLanes) {
    const Vec<T> scales = Slot<T>(state, group).get(kScale);
    if (any(~((Vec<T>(0) < scales) & (scales <= Vec<T>(kLargestScale<T>))))) return false;
  }
  for (; group < state.groups; ++group) {
    if (!is_in_range(load_scalar<T>(Slot<T>(state, group).at(kScale)))) return false;
  }
  return true;
}

/// An epsilon that is not zero stays so, or a constant group would give 0 / 0.
template <class T>
LANEWISE_INLINE T scaled_epsilon(double epsilon, double factor = 1) {
  constexpr T kSmallest = std::numeric_limits<T>::min();
  const auto scaled = static_cast<T>(epsilon * factor * factor);
  return epsilon > 0 && scaled < kSmallest ? kSmallest : scaled;
}

template <class T>
LANEWISE_INLINE Vec<T> scaled_epsilons(double epsilon, Vec<T> factors) {
  T lanes[Vec<T>::kLanes];
  store(lanes, factors);
  for (T& lane : lanes) lane = scaled_epsilon<T>(epsilon, lane);
  return load<T>(lanes);
}

/// The total is max(abs(x)), which `choose_factors` finalizes.
template <class T>
struct Magnitude : PassDefaults<T, 1, false, RunningMax<T>> {
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& /*statistics*/) {
    return abs(x);
  }
};

template <class T>
void choose_factors(const GroupState& state, int64_t /*count*/, double epsilon) {
  // Both 2 to this power and its reciprocal are normal numbers.
  constexpr int kWidest = 1 - std::numeric_limits<T>::min_exponent;
  const double least = __builtin_sqrt(epsilon);
  for (int64_t group = 0; group < state.groups; ++group) {
    const Slot<T> slot(state, group);
    const double largest = load_scalar<T>(slot.at(kTotals));
    const double size = largest < least ? least : largest;
    int exponent = 0;
    if (!is_in_range(load_scalar<T>(slot.at(kScale))) && size > 0 && __builtin_isfinite(size)) {
      exponent = __builtin_ilogb(size);
      if (exponent > kWidest) exponent = kWidest;
      if (exponent < -kWidest) exponent = -kWidest;
    }
    const auto factor = static_cast<T>(__builtin_ldexp(1, -exponent));
    std::memcpy(slot.at(kFactor), &factor, sizeof(T));
  }
}

template <class T>
struct Rescale : PassDefaults<T, 0, true> {
  static LANEWISE_INLINE Vec<T> value(Vec<T> x, const Statistics<T>& statistics) {
    return x * statistics.factor;
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
