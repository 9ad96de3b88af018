#include "ukernels/lookup.h"

#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// By scalar loads: gather instructions are no faster on most processors.
template <class Entry>
void look_up(const std::byte* table, const std::byte* codes, std::byte* to, int64_t count) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) {
    store_scalar(to + (i * sizeof(Entry)),
                 load_scalar<Entry>(table + (static_cast<size_t>(codes[i]) * sizeof(Entry))));
  }
}

#if LANEWISE_VECTOR_BYTES > 16

/// A shuffle looks up 16 entries, and gives 0 for a negative index. Each half of the table is eight
/// such pieces. An index that falls by 16 a piece meets all of them up to its own, so each piece is
/// kept as its difference from the one before.
void look_up_bytes(const std::byte* table, const std::byte* codes, std::byte* to, int64_t count) {
  using V = Vec<uint8_t>;
  constexpr int kPieces = 8;
  V differences[2][kPieces];
  for (int half = 0; half < 2; ++half) {
    V before = 0;
    for (int piece = 0; piece < kPieces; ++piece) {
      const V entries = load_blocks<uint8_t>(table + (((half * kPieces) + piece) * kBlockBytes), 0);
      differences[half][piece] = entries ^ before;
      before = entries;
    }
  }
  int64_t done = 0;
  for (; done + V::kLanes <= count; done += V::kLanes) {
    const V code = load<uint8_t>(codes + done);
    V index = code & 0x7F;
    V low = 0;
    V high = 0;
#pragma GCC unroll 8
    for (int piece = 0; piece < kPieces; ++piece) {
      low = low ^ shuffle_bytes(differences[0][piece], index);
      high = high ^ shuffle_bytes(differences[1][piece], index);
      index = index - kBlockBytes;
      // Or the compiler keeps eight constants for the index, and runs out of registers.
      __asm__("" : "+v"(index.raw));
    }
    store(to + done, select(as<int8_t>(code) < Vec<int8_t>(0), high, low));
  }
  look_up<uint8_t>(table, codes + done, to + done, count - done);
}

#else

constexpr Lookup look_up_bytes = look_up<uint8_t>;

#endif

}  // namespace

constexpr LookupTable lookups = {
    {look_up_bytes, look_up<uint16_t>, look_up<uint32_t>, look_up<uint64_t>}};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
