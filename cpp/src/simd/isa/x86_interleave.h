#pragma once

// What NEON's ld2 to ld4 and st2 to st4 do, from x86's shuffles within blocks.
// Included after the ISA's own primitives.

#include "simd/isa/perfect_shuffle.h"
#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

/// Constants for three channels. A block holds a power of two of lanes, never a multiple of three,
/// so over three blocks each channel occupies each lane exactly once. Two blends therefore gather a
/// channel into one block, and one shuffle puts it in order.
template <class T>
struct ThreeChannels {
  static constexpr int kLanes = kBlockBytes / sizeof(T);

  constexpr ThreeChannels() {
    for (int index = 0; index < 3 * kLanes; ++index) {
      const int channel = index % 3;
      const int pixel = index / 3;
      const int lane = index % kLanes;
      for (int block = 0; block < kVectorBytes; block += kBlockBytes) {
        for (int byte = 0; byte < int{sizeof(T)}; ++byte) {
          const int lane_byte = (lane * sizeof(T)) + byte;
          const int pixel_byte = (pixel * sizeof(T)) + byte;
          holds[index / kLanes][channel][block + lane_byte] = 0xFF;
          to_pixel_order[channel][block + pixel_byte] = lane_byte;
          to_lane_order[channel][block + lane_byte] = pixel_byte;
        }
      }
    }
  }

  uint8_t holds[3][3][kVectorBytes] = {};  ///< The bytes of a block that belong to a channel.
  uint8_t to_pixel_order[3][kVectorBytes] = {};
  uint8_t to_lane_order[3][kVectorBytes] = {};
};

template <class T>
constexpr ThreeChannels<T> kThreeChannels;

template <class T>
LANEWISE_INLINE Vec<T> blend_bytes(const uint8_t* flags, Vec<T> a, Vec<T> b) {
  return select(load<T>(flags) != Vec<T>(0), a, b);
}

template <class T, int Channels>
LANEWISE_INLINE void load_interleaved(const std::byte* from, Vec<T> (&channels)[Channels]) {
  Vec<T> blocks[Channels];
  for (int b = 0; b < Channels; ++b) {
    blocks[b] = load_blocks<T>(from + (b * kBlockBytes), Channels * kBlockBytes);
  }
  if constexpr (Channels == 3) {
    constexpr const auto& kTables = kThreeChannels<T>;
    for (int c = 0; c < 3; ++c) {
      const Vec<T> rest = blend_bytes(kTables.holds[1][c], blocks[1], blocks[2]);
      const Vec<T> mixed = blend_bytes(kTables.holds[0][c], blocks[0], rest);
      channels[c] = shuffle_bytes(mixed, load<uint8_t>(kTables.to_pixel_order[c]));
    }
  } else {
    transpose_blocks<kBlockBytes / sizeof(T)>(blocks);
    for (int c = 0; c < Channels; ++c) channels[c] = blocks[c];
  }
}

template <class T, int Channels>
LANEWISE_INLINE void store_interleaved(std::byte* to, const Vec<T> (&channels)[Channels]) {
  Vec<T> blocks[Channels];
  if constexpr (Channels == 3) {
    constexpr const auto& kTables = kThreeChannels<T>;
    Vec<T> mixed[3];
    for (int c = 0; c < 3; ++c) {
      mixed[c] = shuffle_bytes(channels[c], load<uint8_t>(kTables.to_lane_order[c]));
    }
    for (int b = 0; b < 3; ++b) {
      const Vec<T> rest = blend_bytes(kTables.holds[b][1], mixed[1], mixed[2]);
      blocks[b] = blend_bytes(kTables.holds[b][0], mixed[0], rest);
    }
  } else {
    for (int c = 0; c < Channels; ++c) blocks[c] = channels[c];
    transpose_blocks<Channels>(blocks);
  }
  for (int b = 0; b < Channels; ++b) {
    store_blocks(to + (b * kBlockBytes), Channels * kBlockBytes, blocks[b]);
  }
}

}  // namespace
}  // namespace lanewise::simd
