#pragma once

// A mask as the bits of an integer, lowest lane first: kBitsPerFlag<Bytes> equal bits for each.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

#if defined(LANEWISE_TARGET_AVX512)

template <size_t Bytes>
constexpr int kBitsPerFlag = 1;

template <size_t Bytes>
LANEWISE_INLINE uint64_t flag_bits(LaneMask<Bytes> mask) {
  return mask.bits;
}

#elif defined(LANEWISE_TARGET_AVX2)

template <size_t Bytes>
constexpr int kBitsPerFlag = Bytes == 2 ? 2 : 1;

template <size_t Bytes>
LANEWISE_INLINE uint64_t flag_bits(LaneMask<Bytes> mask) {
  if (Bytes == 4) return static_cast<uint32_t>(_mm256_movemask_ps(as<float>(mask.lanes).raw));
  if (Bytes == 8) return static_cast<uint32_t>(_mm256_movemask_pd(as<double>(mask.lanes).raw));
  return static_cast<uint32_t>(_mm256_movemask_epi8(ints(mask.lanes)));
}

#else

template <size_t Bytes>
constexpr int kBitsPerFlag = Bytes;

template <size_t Bytes>
LANEWISE_INLINE uint64_t flag_bits(LaneMask<Bytes> mask) {
#if defined(LANEWISE_TARGET_SSE)
  return static_cast<uint32_t>(_mm_movemask_epi8(ints(mask.lanes)));
#else
  // Byte k keeps bit k, and the product adds all eight into the top byte.
  const auto words = (as<uint64_t>(mask.lanes) & 0x8040201008040201).raw;
  constexpr uint64_t kEachByte = 0x0101010101010101;
  return (words[0] * kEachByte >> 56) | (words[1] * kEachByte >> 56 << 8);
#endif
}

#endif

}  // namespace
}  // namespace lanewise::simd
