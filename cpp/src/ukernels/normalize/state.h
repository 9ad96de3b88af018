#pragma once

// What is kept for each group between tiles and between passes.

#include <limits>

#include "simd/convert/codecs.h"
#include "ukernels/normalize/normalize.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// A normalised element is (x - center - shift) * scale. The shift is small beside the center, and
/// adding the two would round it away. A norm that is out of range first multiplies x by `factor`.
template <class T>
struct Statistics {
  Vec<T> center;
  Vec<T> shift;
  Vec<T> scale;
  Vec<T> factor;
};

/// The arrays of a GroupState. Each of up to two totals is followed by its rounding error.
enum Field { kCenter, kShift, kScale, kFactor, kTotals };

/// The state of a vector's worth of groups, from `group` on.
template <class T>
class Slot {
 public:
  LANEWISE_INLINE Slot(const GroupState& state, int64_t group)
      : data_(state.data + (group * sizeof(T))), pitch_(state.pitch) {}

  LANEWISE_INLINE Vec<T> get(int field) const { return load<T>(at(field)); }
  LANEWISE_INLINE void set(int field, Vec<T> v) const { store(at(field), v); }

  LANEWISE_INLINE Statistics<T> statistics() const {
    return {get(kCenter), get(kShift), get(kScale), get(kFactor)};
  }
  /// All but the factor, which no pass changes once it is chosen.
  LANEWISE_INLINE void save(const Statistics<T>& statistics) const {
    set(kCenter, statistics.center);
    set(kShift, statistics.shift);
    set(kScale, statistics.scale);
  }
  /// Those of the first group, in every lane.
  LANEWISE_INLINE Statistics<T> first_statistics() const {
    return {load_scalar<T>(at(kCenter)), load_scalar<T>(at(kShift)), load_scalar<T>(at(kScale)),
            load_scalar<T>(at(kFactor))};
  }
  LANEWISE_INLINE std::byte* at(int field) const { return data_ + (field * pitch_); }

 private:
  std::byte* data_;
  int64_t pitch_;
};

/// A sum that carries what its additions rounded away, and so does not drift with length.
template <class T>
struct RunningSum {
  using V = Vec<T>;
  /// Adding -0 changes nothing at all, so the compiler leaves it out.
  static constexpr T kIdentity = -T{0};
  static LANEWISE_INLINE V combine(V a, V b) { return a + b; }

  static LANEWISE_INLINE RunningSum of(V first) { return {first, V(0)}; }
  static LANEWISE_INLINE RunningSum from(Slot<T> slot, int index) {
    return {slot.get(kTotals + (2 * index)), slot.get(kTotals + (2 * index) + 1)};
  }
  LANEWISE_INLINE void save(Slot<T> slot, int index) const {
    slot.set(kTotals + (2 * index), sum);
    slot.set(kTotals + (2 * index) + 1, error);
  }

  LANEWISE_INLINE void add(V term) {
    const V next = sum + term;
    error = error + ((sum - next) + term);
    sum = next;
  }
  LANEWISE_INLINE V value() const {
    // The error of an infinite sum is NaN.
    const V corrected = sum + error;
    return select(is_nan(corrected), sum, corrected);
  }

  V sum;
  V error;
};

/// The largest term. A NaN may get lost, but then reaches every result through the next pass.
template <class T>
struct RunningMax {
  using V = Vec<T>;
  static constexpr T kIdentity = -std::numeric_limits<T>::infinity();
  static LANEWISE_INLINE V combine(V a, V b) { return fast_max(a, b); }

  static LANEWISE_INLINE RunningMax of(V first) { return {first}; }
  static LANEWISE_INLINE RunningMax from(Slot<T> slot, int /*index*/) {
    return {slot.get(kTotals)};
  }
  LANEWISE_INLINE void save(Slot<T> slot, int /*index*/) const { slot.set(kTotals, largest); }

  LANEWISE_INLINE void add(V term) { largest = combine(largest, term); }
  LANEWISE_INLINE V value() const { return largest; }

  V largest;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
