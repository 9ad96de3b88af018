#pragma once

// The arithmetic of each reduction. An op turns elements into terms and combines them. `flipped`
// goes between a term and a running result, either way, and `finish` gives the final result.
// `started` combines with the identity, which matters only to a sum of -0: NumPy's is +0.

#include <limits>

#include "simd/row.h"
#include "ukernels/reduce/reduce.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class T>
struct Sum {
  using Lane = T;
  using V = Vec<T>;
  static constexpr bool kHasCenters = false;

  LANEWISE_INLINE explicit Sum(const ReductionBlock& block)
      : divides(block.divisor != 1), divisor(static_cast<T>(block.divisor)) {}

  static LANEWISE_INLINE V identity() { return V(0); }
  static LANEWISE_INLINE V term(V x, V /*center*/) { return x; }
  static LANEWISE_INLINE V combine(V a, V b) { return a + b; }
  static LANEWISE_INLINE V started(V sum) { return sum + identity(); }
  static LANEWISE_INLINE V flipped(V v) { return v; }
  LANEWISE_INLINE V finish(V sum) const {
    if constexpr (std::is_floating_point_v<T>) return divides ? sum / divisor : sum;
    return sum;
  }

  bool divides;
  V divisor;
};

struct Squares : Sum<double> {
  using Sum::Sum;
  static constexpr bool kHasCenters = true;

  static LANEWISE_INLINE V term(V x, V center) { return (x - center) * (x - center); }
};

/// Flipping bits reverses the order, or makes an unsigned order signed, so that one loop serves as
/// max and min of every type of its size. On x86 an exact minimum is also half the cost of a
/// maximum.
template <class T>
struct Least {
  using Lane = T;
  using V = Vec<T>;
  using Limits = std::numeric_limits<T>;
  static constexpr bool kHasCenters = false;
  static constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();

  LANEWISE_INLINE explicit Least(uint64_t bits)
      : flip(as<T>(Vec<Unsigned<sizeof(T)>>(static_cast<Unsigned<sizeof(T)>>(bits)))) {}
  LANEWISE_INLINE explicit Least(const ReductionBlock& block) : Least(block.flip) {}

  static LANEWISE_INLINE V identity() { return V(kHighest); }
  LANEWISE_INLINE V term(V x, V /*center*/ = V(0)) const { return x ^ flip; }
  static LANEWISE_INLINE V combine(V a, V b) { return minimum(a, b); }
  static LANEWISE_INLINE V started(V least) { return least; }
  LANEWISE_INLINE V flipped(V v) const { return v ^ flip; }
  LANEWISE_INLINE V finish(V least) const { return least ^ flip; }

  V flip;
};

/// Whether a term displaces an earlier one as the first least.
template <class T>
LANEWISE_INLINE Mask<T> displaces(Vec<T> term, Vec<T> earlier) {
  if constexpr (std::is_floating_point_v<T>) return ~((earlier <= term) | is_nan(earlier));
  return term < earlier;
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
