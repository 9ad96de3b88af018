#pragma once

// The element type of each DataType, for templates.

#include <tuple>

#include "lanewise/data_type.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

// Types that no lane holds as they are.
struct Bool {
  uint8_t bits;
};
struct Half {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <DataType Type>
using ElementOf =
    std::tuple_element_t<static_cast<size_t>(Type) - 1,
                         std::tuple<Bool, uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t,
                                    uint64_t, int64_t, Half, BFloat16, float, double>>;

/// The lane type that holds an element's bits.
template <class T>
using BitsOf = std::conditional_t<std::is_arithmetic_v<T>, T, Unsigned<sizeof(T)>>;

}  // namespace
}  // namespace lanewise::simd
