#pragma once

// What every file of functors starts from.

#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class V>
constexpr bool kIsFloat = std::is_floating_point_v<typename V::Lane>;

/// The base of a test that gives the same answer for every integer and bool.
template <bool Answer>
struct TestOfFloats {};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
