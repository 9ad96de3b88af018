#include "ukernels/elementwise/lookup.h"

#include "simd/row.h"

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

#ifdef LANEWISE_TARGET_SCALAR

template <class Code>
constexpr Lookup follow_line = nullptr;

#else

template <class Code>
void follow_line(const std::byte* table, const std::byte* codes, std::byte* to, int64_t count) {
  using Bytes = Vec<uint8_t>;
  constexpr int kLanes = Vec<int32_t>::kLanes;
  const auto line = load_scalar<Line>(table);
  const auto heights = [=](auto at) LANEWISE_INLINE_LAMBDA {
    return ((widen<int32_t>(load<Code, kLanes>(codes, at)) * line.slope) + line.intercept) >>
           Line::kShift;
  };
  const auto entries = [=](auto at) LANEWISE_INLINE_LAMBDA {
    const Bytes bytes =
        pack_bytes_saturated<uint8_t>(heights(at), heights(at.skip(kLanes)),
                                      heights(at.skip(2 * kLanes)), heights(at.skip(3 * kLanes)));
    return at_most(at_least(bytes, Bytes(line.low)), Bytes(line.high)) ^ line.flip;
  };
  map_row<Bytes::kLanes>(count, entries, [=](auto at, Bytes v) { store(to, at, v); });
}

#endif

}  // namespace

constexpr LookupTable lookups = {
    {look_up_bytes, look_up<uint16_t>, look_up<uint32_t>, look_up<uint64_t>},
    {follow_line<uint8_t>, follow_line<int8_t>}};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
