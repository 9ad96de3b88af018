#pragma once

// Inverse trigonometric functions, each as a multiple of pi / 4 plus a small angle.

#include "simd/math/coefficients.h"
#include "simd/math/floats.h"
#include "simd/math/polynomial.h"

namespace lanewise::simd {
namespace {

/// eighths * pi / 4 + rest, for a whole number of eighths of a turn up to 4.
template <class T>
LANEWISE_INLINE Vec<T> add_eighth_turns(Vec<T> eighths, Vec<T> rest) {
  return add_multiple(eighths, Coefficients<T>::kQuarterPi, rest);
}

/// asin(a) for a <= 1/2, and acos(a) in the lanes that are `is_steep`, where a > 1/2.
template <class T>
LANEWISE_INLINE Vec<T> small_arc(Vec<T> a, Mask<T> is_steep) {
  using V = Vec<T>;
  // acos(a) = 2 asin(sqrt((1 - a) / 2)), whose square root gives NaN for a > 1.
  const V square = select(is_steep, mul_add(a, V(-0.5), V(0.5)), a * a);
  const V root = sqrt(square);
  const V leading = select(is_steep, root + root, a);
  return mul_add(leading * square, polynomial(square, Coefficients<T>::kArcsin), leading);
}

/// asin(x) within 4 ULP. NaN outside [-1, 1].
template <class T>
LANEWISE_INLINE Vec<T> arcsin(Vec<T> x) {
  const Mask<T> is_steep = abs(x) > Vec<T>(0.5);
  const Vec<T> arc = small_arc(abs(x), is_steep);
  return select(is_steep, add_eighth_turns(Vec<T>(2), -arc), arc) | sign_bit(x);
}

/// acos(x) within 4 ULP. NaN outside [-1, 1].
template <class T>
LANEWISE_INLINE Vec<T> arccos(Vec<T> x) {
  using V = Vec<T>;
  const Mask<T> is_steep = abs(x) > V(0.5);
  const V arc = small_arc(abs(x), is_steep) ^ sign_bit(x);
  const V eighths = select(is_steep, keep_if(x < V(0), V(4)), V(2));
  return add_eighth_turns(eighths, arc ^ keep_if(~is_steep, V(-0.0)));
}

template <class T>
struct Angle {
  Vec<T> eighths;
  Vec<T> rest;
};

/// The angle of (x, y), where neither is negative and their ratio and sum can be computed.
template <class T>
LANEWISE_INLINE Angle<T> first_quadrant_angle(Vec<T> y, Vec<T> x) {
  using V = Vec<T>;
  // Turns the point back by 0, 1 or 2 eighths, to a slope of at most 1/2. With these borders
  // y - x is exact.
  const Mask<T> is_past_first = y + y > x;
  const Mask<T> is_before_last = y <= x + x;
  const V rise = keep_if(is_before_last, y) - keep_if(is_past_first, x);
  const V run = keep_if(is_before_last, x) + keep_if(is_past_first, y);
  return {keep_if(is_past_first, V(1)) + keep_if(~is_before_last, V(1)),
          odd_polynomial(rise / run, Coefficients<T>::kArctan)};
}

/// atan(x) for any x, within 4 ULP.
template <class T>
LANEWISE_INLINE Vec<T> arctan(Vec<T> x) {
  // NaN passes neither border's test, which gives 0 / 0.
  const auto [eighths, rest] = first_quadrant_angle(abs(x), Vec<T>(1));
  return add_eighth_turns(eighths, rest) | sign_bit(x);
}

/// atan2(y, x) for any y and x, within 4 ULP.
template <class T>
LANEWISE_INLINE Vec<T> arctan2(Vec<T> y, Vec<T> x) {
  using V = Vec<T>;
  const V infinity(Float<T>::kInfinity);
  V height = abs(y);
  V width = abs(x);
  const V sum = height + width;
  const Mask<T> is_origin = sum == V(0);
  const Mask<T> is_huge = sum > V(std::numeric_limits<T>::max() / 2);
  if (rarely(is_origin | is_huge)) {
    // Moves the point to one of the same angle whose arithmetic stays finite.
    const Mask<T> is_infinite = (height == infinity) | (width == infinity);
    const auto moved = [&](V side) LANEWISE_INLINE_LAMBDA {
      const V shrunk = select(is_infinite, keep_if(side == infinity, V(1)), side * T{0.25});
      return select(is_huge, shrunk, side);
    };
    height = moved(height);
    width = select(is_origin, V(1), moved(width));
  }
  const auto [eighths, rest] = first_quadrant_angle(height, width);
  // On the left, -0 included, the angle is pi minus that.
  const V side = sign_bit(x);
  const V from_upright = (eighths - T{2}) ^ side;
  return add_eighth_turns(from_upright + T{2}, rest ^ side) | sign_bit(y);
}

}  // namespace
}  // namespace lanewise::simd
