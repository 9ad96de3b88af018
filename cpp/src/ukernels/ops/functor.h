#pragma once

// What every file of functors starts from.

#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class V>
constexpr bool kIsFloat = std::is_floating_point_v<typename V::Lane>;

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
