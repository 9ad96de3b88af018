#include "ukernels/narrow/narrow.h"

#include "simd/row.h"
#include "ukernels/gemm/fetchers.h"
#include "ukernels/unrolled.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;
using V = Vec<float>;

// Four sums in flight hide the latency of a multiply-add.
constexpr int kVectors = 4;
constexpr int kCols = kVectors * V::kLanes;
constexpr int kRowBytes = kVectors * kVectorBytes;
#if defined(LANEWISE_TARGET_AVX512) || defined(LANEWISE_TARGET_NEON)
constexpr int kMostRows = 4;
#else
constexpr int kMostRows = 2;
#endif

/// A step is one row of memory, and holds kDepth values of k.
template <bool kIsBFloat16>
struct Halves {
  static constexpr int kDepth = 1;
  static constexpr int kStepBytes = kRowBytes / 2;
  static constexpr bool kHasCodes = false;

  LANEWISE_INLINE Halves(const std::byte* step, int vector) {
    const std::byte* const from = step + (vector * kVectorBytes / 2);
    value = kIsBFloat16 ? load_bfloat16s(from) : load_halves(from);
  }
  LANEWISE_INLINE V at(int /*k*/, V /*offset*/) const { return value; }

  V value;
};

template <int kBits>
struct Codes {
  static constexpr int kDepth = 32 / kBits;
  static constexpr int kStepBytes = kRowBytes;
  static constexpr bool kHasCodes = true;
  static constexpr float kMiddle = 1 << (kBits - 1);

  LANEWISE_INLINE Codes(const std::byte* step, int vector)
      : words(load<uint32_t>(step + (vector * kVectorBytes))) {}
  /// A code plus an offset. Dividing by its place value spares a shift, except out of the sign.
  LANEWISE_INLINE V at(int k, V offset) const {
    if (k + 1 == kDepth) return convert<float>(as<int32_t>(words >> (kBits * k))) + offset;
    const V placed =
        convert<float>(as<int32_t>(words & Vec<uint32_t>(((1U << kBits) - 1) << (kBits * k))));
    return k == 0 ? placed + offset
                  : mul_add(placed, V(1.0F / static_cast<float>(1 << (kBits * k))), offset);
  }

  Vec<uint32_t> words;
};

/// The scales and the zero points at the start of a block of codes.
template <class Format>
struct Header {
  LANEWISE_INLINE V scale(int vector) const { return load<float>(data + (vector * kVectorBytes)); }
  /// Minus the zero point.
  LANEWISE_INLINE V offset(int vector) const {
    if constexpr (Format::kHasCodes)
      return has_zero_points ? -scale(kVectors + vector) : V(-Format::kMiddle);
    return V(0);
  }
  LANEWISE_INLINE int bytes() const {
    return Format::kHasCodes ? (has_zero_points ? 2 : 1) * kRowBytes : 0;
  }

  const std::byte* data;
  bool has_zero_points;
};

template <class Format, int Rows = kMostRows>
void multiply(const NarrowRows& given, const NarrowPanel& whole, float* out, int64_t out_stride) {
  if constexpr (Rows > 1) {
    if (given.count < Rows) return multiply<Format, Rows - 1>(given, whole, out, out_stride);
  }
  // No store can change a copy.
  const NarrowRows rows = given;
  const NarrowPanel panel = whole;
  const auto for_each_sum = [](auto visit) LANEWISE_INLINE_LAMBDA {
    unrolled<Rows * kVectors>([&](int n)
                                  LANEWISE_INLINE_LAMBDA { visit(n / kVectors, n % kVectors); });
  };
  const std::byte* next = panel.data;
  const float* a = rows.data;

  for (int64_t block = 0; block < panel.blocks; ++block) {
    const Header<Format> header{next, panel.has_zero_points};
    for (int at = 0; at < header.bytes(); at += kRowBytes)
      fetch_ahead<kRowBytes>(next + at, panel.fetches_several_pages);
    next += header.bytes();
    V sums[Rows][kVectors];
    for_each_sum([&](int i, int j) LANEWISE_INLINE_LAMBDA { sums[i][j] = V(0); });
    const V offsets[kVectors] = {header.offset(0), header.offset(1), header.offset(2),
                                 header.offset(3)};
    for (const float* const end = a + panel.block_depth; a < end;
         a += Format::kDepth, next += Format::kStepBytes) {
      fetch_ahead<Format::kStepBytes>(next, panel.fetches_several_pages);
      const Format step[kVectors] = {{next, 0}, {next, 1}, {next, 2}, {next, 3}};
      unrolled<Format::kDepth>([&](int k) LANEWISE_INLINE_LAMBDA {
        for_each_sum([&](int i, int j) LANEWISE_INLINE_LAMBDA {
          sums[i][j] = mul_add(step[j].at(k, offsets[j]), V(a[(i * rows.stride) + k]), sums[i][j]);
        });
      });
    }
    for_each_sum([&](int i, int j) LANEWISE_INLINE_LAMBDA {
      float* const place = out + (i * out_stride) + (j * V::kLanes);
      if constexpr (Format::kHasCodes)
        sums[i][j] = mul_add(sums[i][j], header.scale(j), block > 0 ? load<float>(place) : V(0));
      store(place, sums[i][j]);
    });
  }
}

template <class Format>
void widen(const NarrowPanel& whole, float* to) {
  const NarrowPanel panel = whole;
  const std::byte* next = panel.data;
  for (int64_t block = 0; block < panel.blocks; ++block) {
    const Header<Format> header{next, panel.has_zero_points};
    next += header.bytes();
    for (int64_t done = 0; done < panel.block_depth;
         done += Format::kDepth, next += Format::kStepBytes, to += Format::kDepth * kCols) {
      unrolled<kVectors>([&](int j) LANEWISE_INLINE_LAMBDA {
        const Format step(next, j);
        if constexpr (Format::kHasCodes) {
          const V offset = header.offset(j);
          const V scale = header.scale(j);
          unrolled<Format::kDepth>([&](int k) LANEWISE_INLINE_LAMBDA {
            store(to + (k * kCols) + (j * V::kLanes), step.at(k, offset) * scale);
          });
        } else {
          store(to + (j * V::kLanes), step.at(0, V(0)));
        }
      });
    }
  }
}

template <class Format>
constexpr NarrowKernels kKernels = {multiply<Format>, widen<Format>};

}  // namespace

constexpr NarrowTable narrows = {
    kCols,
    kMostRows,
    {kKernels<Halves<true>>, kKernels<Halves<false>>, kKernels<Codes<4>>, kKernels<Codes<8>>}};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
