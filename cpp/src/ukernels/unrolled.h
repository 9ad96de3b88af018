#pragma once

// For micro-kernels alone: loops over an array that must stay in registers.

#include <type_traits>
#include <utility>

#include "simd/isa/target.h"

namespace lanewise::simd {
namespace {

template <class Body, int... Index>
LANEWISE_INLINE void unrolled(Body body, std::integer_sequence<int, Index...> /*indices*/) {
  (body(std::integral_constant<int, Index>()), ...);
}

/// Calls `body` with each index as a constant.
template <int Count, class Body>
LANEWISE_INLINE void unrolled(Body body) {
  unrolled(body, std::make_integer_sequence<int, Count>());
}

}  // namespace
}  // namespace lanewise::simd
