#pragma once

// For families of many small loops, which handle whole steps only. A last, partial step that cannot
// be moved back over the one before runs through the same loop on padded copies. One shared routine
// keeps hundreds of loops small.

#include "simd/simd.h"

namespace lanewise::simd {
namespace {

/// One step of one operand: at most a vector of bytes' worth of 8-byte elements.
struct alignas(kVectorBytes) PaddedStep {
  /// Takes `used` bytes, and zeros up to `size`.
  void fill(const std::byte* from, int64_t used, int64_t size) {
    int64_t at = 0;
    for (; at + kVectorBytes <= used; at += kVectorBytes)
      store(bytes + at, load<uint8_t>(from + at));
    store(bytes + at, load_partial<uint8_t>(from + at, used - at));
    while ((at += kVectorBytes) < size) store(bytes + at, Vec<uint8_t>(0));
  }

  void drain(std::byte* to, int64_t used) const {
    int64_t at = 0;
    for (; at + kVectorBytes <= used; at += kVectorBytes) store(to + at, load<uint8_t>(bytes + at));
    store_partial(to + at, load<uint8_t>(bytes + at), used - at);
  }

  std::byte bytes[8 * kVectorBytes];
};

}  // namespace
}  // namespace lanewise::simd
