#pragma once

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

/// For a loaded vector that has several uses. On x86 GCC would read it again for each, and a read
/// that straddles two cache lines costs double.
template <class T>
LANEWISE_INLINE Vec<T> in_register(Vec<T> v) {
#if defined(LANEWISE_TARGET_AVX2) || defined(LANEWISE_TARGET_AVX512)
  __asm__("" : "+v"(v.raw));
#endif
  return v;
}

}  // namespace
}  // namespace lanewise::simd
