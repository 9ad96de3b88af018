#pragma once

// Loads and stores of fewer than 16 bytes, for ISAs without masked moves. They go through general
// registers, since reading back a buffer that was written in pieces stalls. Little-endian only.

#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

using BlockWords = uint64_t __attribute__((vector_size(kBlockBytes)));

/// 0 to 8 bytes, by two loads that may overlap.
LANEWISE_INLINE uint64_t load_short_word(const std::byte* from, int64_t bytes) {
  if (bytes >= 4) {
    return load_scalar<uint32_t>(from) | uint64_t{load_scalar<uint32_t>(from + bytes - 4)}
                                             << (8 * (bytes - 4));
  }
  if (bytes >= 2) {
    return load_scalar<uint16_t>(from) | uint64_t{load_scalar<uint16_t>(from + bytes - 2)}
                                             << (8 * (bytes - 2));
  }
  return bytes == 1 ? load_scalar<uint8_t>(from) : 0;
}

LANEWISE_INLINE void store_short_word(std::byte* to, uint64_t word, int64_t bytes) {
  if (bytes >= 4) {
    store_scalar(to, static_cast<uint32_t>(word));
    store_scalar(to + bytes - 4, static_cast<uint32_t>(word >> (8 * (bytes - 4))));
  } else if (bytes >= 2) {
    store_scalar(to, static_cast<uint16_t>(word));
    store_scalar(to + bytes - 2, static_cast<uint16_t>(word >> (8 * (bytes - 2))));
  } else if (bytes == 1) {
    store_scalar(to, static_cast<uint8_t>(word));
  }
}

/// 0 to 16 bytes, followed by zeros. Out of line, or tails would outweigh their loops.
[[maybe_unused]] __attribute__((noinline)) BlockWords load_partial_block(const void* from,
                                                                         int64_t bytes) {
  const auto* source = static_cast<const std::byte*>(from);
  if (bytes <= 8) return BlockWords{load_short_word(source, bytes), 0};
  return BlockWords{load_scalar<uint64_t>(source), load_short_word(source + 8, bytes - 8)};
}

[[maybe_unused]] __attribute__((noinline)) void store_partial_block(void* to, BlockWords block,
                                                                    int64_t bytes) {
  auto* target = static_cast<std::byte*>(to);
  if (bytes <= 8) return store_short_word(target, block[0], bytes);
  store_scalar<uint64_t>(target, block[0]);
  store_short_word(target + 8, block[1], bytes - 8);
}

/// The first 2, 4, 8 or 16 bytes of a block, followed by zeros.
template <int Bytes>
LANEWISE_INLINE BlockWords load_low_block(const void* from) {
  using BlockInts = uint32_t __attribute__((vector_size(kBlockBytes)));
  if constexpr (Bytes == kBlockBytes) return load_scalar<BlockWords>(from);
  if constexpr (Bytes == 8) return BlockWords{load_scalar<uint64_t>(from), 0};
  if constexpr (Bytes < 8) {
    return reinterpret_cast<BlockWords>(BlockInts{load_scalar<Unsigned<Bytes>>(from), 0, 0, 0});
  }
}

}  // namespace
}  // namespace lanewise::simd
