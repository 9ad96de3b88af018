#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace lanewise::simd {
namespace {

template <size_t Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;
template <size_t Bytes>
using Signed = std::make_signed_t<Unsigned<Bytes>>;

template <class T, class U>
constexpr bool kIs = std::is_same_v<T, U>;

/// The direction of `round`, numbered as x86 numbers them.
enum class Rounding { NearestEven, Down, Up, TowardZero };

}  // namespace
}  // namespace lanewise::simd
