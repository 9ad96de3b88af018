#pragma once

// The loads and stores of every ISA whose vector is one 16-byte block.

#include "simd/isa/partial_block.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

template <class T, int Bytes>
LANEWISE_INLINE Vec<T> load_low(const void* from) {
#if defined(LANEWISE_TARGET_NEON)
  // Repeating a word takes one instruction, and GCC's way to follow it with zeros three.
  if constexpr (Bytes < 8) return as<T>(Vec<Unsigned<Bytes>>(load_scalar<Unsigned<Bytes>>(from)));
#endif
  return Vec<T>::from(load_low_block<Bytes>(from));
}

template <class T>
LANEWISE_INLINE Vec<T> load_partial(const void* from, int64_t bytes) {
  return Vec<T>::from(load_partial_block(from, bytes));
}

template <class T>
LANEWISE_INLINE void store_partial(void* to, Vec<T> v, int64_t bytes) {
  store_partial_block(to, as<uint64_t>(v).raw, bytes);
}

template <class T>
LANEWISE_INLINE Vec<T> load_blocks(const std::byte* from, int64_t /*stride*/) {
  return load<T>(from);
}

template <class T>
LANEWISE_INLINE void store_blocks(std::byte* to, int64_t /*stride*/, Vec<T> v) {
  store(to, v);
}

}  // namespace
}  // namespace lanewise::simd
