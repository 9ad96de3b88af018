#pragma once

// Operations on the bits of integers and bools.

#include "ukernels/elementwise/functor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

struct BitwiseAnd {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return a & b;
  }
};

struct BitwiseOr {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return a | b;
  }
};

struct BitwiseXor {
  template <class V>
  static LANEWISE_INLINE V apply(V a, V b) {
    return a ^ b;
  }
};

struct Invert {
  template <class V>
  static LANEWISE_INLINE V apply(V x) {
    return ~x;
  }
};

/// Shifts each lane by its own count, which is below the lane's width.
template <bool Left, class T>
LANEWISE_INLINE Vec<T> shift_lanes(Vec<T> x, Vec<T> counts) {
  if constexpr (sizeof(T) >= 4)
    return Vec<T>::from(Left ? x.raw << counts.raw : x.raw >> counts.raw);
  // Few ISAs shift narrow lanes separately, so go by each bit of the counts.
#pragma GCC unroll 4
  for (int bit = 1; bit < int{8 * sizeof(T)}; bit *= 2) {
    x = select((counts & static_cast<T>(bit)) == Vec<T>(0), x, Left ? x << bit : x >> bit);
  }
  return x;
}

/// A count that is negative, or at least the width, shifts every bit out.
template <bool Left>
struct Shift {
  template <class T>
  static LANEWISE_INLINE Vec<T> apply(Vec<T> x, Vec<T> counts) {
    using V = Vec<T>;
    using U = Unsigned<sizeof(T)>;
    const V last_bit = (8 * sizeof(T)) - 1;
    // A negative number is inverted meanwhile, so that zeros come in where its sign should.
    const V sign = Left ? V(0) : keep_if(x < V(0), ~V(0));
    const V shifted = as<T>(shift_lanes<Left>(as<U>(x ^ sign), as<U>(counts & last_bit)));
    return keep_if((counts & ~last_bit) == V(0), shifted) ^ sign;
  }
};

using LeftShift = Shift<true>;
using RightShift = Shift<false>;

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
