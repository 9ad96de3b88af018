#pragma once

// Moves between lanes that are made of an ISA's own, whose header comes first.

#include "simd/isa/perfect_shuffle.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

#if LANEWISE_VECTOR_BYTES == 16
// Wider ISAs have their own, which cross blocks only once.
template <class To>
LANEWISE_INLINE Vec<To> pack_bytes_saturated(Vec<int32_t> a, Vec<int32_t> b, Vec<int32_t> c,
                                             Vec<int32_t> d) {
  return pack_saturated<To>(pack_saturated<int16_t>(a, b), pack_saturated<int16_t>(c, d));
}

LANEWISE_INLINE Vec<float> bfloat16_to_float(Vec<uint16_t> halves) {
  return as<float>(zip_low(Vec<uint16_t>(0), halves));
}

LANEWISE_INLINE Vec<float> load_halves(const void* from) {
  return half_to_float(load_low<uint16_t, 8>(from));
}

LANEWISE_INLINE Vec<float> load_bfloat16s(const void* from) {
  return bfloat16_to_float(load_low<uint16_t, 8>(from));
}
#endif

struct Reversed {
  static constexpr int source(int lane, int lanes) { return lanes - 1 - lane; }
};
struct EvenLanes {
  static constexpr int source(int lane, int /*lanes*/) { return 2 * lane; }
};
struct EvenLanesOfBlocks {
  static constexpr int source(int lane, int lanes) {
    return (lane / 4 * 4) + (lane % 2 * 2) + (lane / 2 % 2 * lanes);
  }
};
struct MiddleSwapped {
  static constexpr int source(int lane, int /*lanes*/) { return (lane % 2 * 2) + (lane / 2); }
};
struct SwappedHalves {
  static constexpr int source(int lane, int lanes) { return (lane + (lanes / 2)) % lanes; }
};

template <class T>
LANEWISE_INLINE Vec<T> reverse(Vec<T> v) {
  return shuffle<Reversed>(v, v);
}

/// Brings the high lanes down to where `widen` reads.
template <class T>
LANEWISE_INLINE Vec<T> swap_halves(Vec<T> v) {
  return as<T>(shuffle<SwappedHalves>(as<uint64_t>(v), as<uint64_t>(v)));
}

/// Two vectors of integers as one of half the lane size, keeping the low bits.
template <class To, class From>
LANEWISE_INLINE Vec<To> pack_wrapped(Vec<From> a, Vec<From> b) {
  if constexpr (kVectorBytes == 32 && sizeof(To) == 4) {
    // AVX2 has no shuffle of two vectors across blocks; left to itself, GCC takes three.
    const auto pairs = as<uint64_t>(shuffle<EvenLanesOfBlocks>(as<float>(a), as<float>(b)));
    return as<To>(shuffle<MiddleSwapped>(pairs, pairs));
  } else {
    return shuffle<EvenLanes>(as<To>(a), as<To>(b));
  }
}

}  // namespace
}  // namespace lanewise::simd
