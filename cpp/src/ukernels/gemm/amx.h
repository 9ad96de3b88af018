#pragma once

// Panels of words of four bytes, in the tile registers of Intel's AMX. Each holds 16 rows of 16
// words, and the rows of a panel of B are just as AMX wants them. The instructions are written in
// assembly, so that no flag lets the compiler use them anywhere else.

#include <type_traits>

#include "simd/row.h"
#include "simd/simd.h"
#include "ukernels/gemm/fetchers.h"
#include "ukernels/gemm/gemm.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {
namespace amx {

using namespace simd;

constexpr int64_t kWordBytes = 4;
constexpr int64_t kSide = 16;
/// Four registers hold a square of sums, two its rows of A, and two its columns of B.
constexpr int64_t kBlockSide = 2 * kSide;
constexpr int kLeft = 4;
constexpr int kRight = 6;

constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

template <int Register>
LANEWISE_INLINE void load_tile(const std::byte* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2"
               :
               : "r"(from), "r"(stride), "i"(Register)
               : "memory");
}

/// The same, for what need not stay in L1.
template <int Register>
LANEWISE_INLINE void stream_tile(const std::byte* from, int64_t stride) {
  asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2"
               :
               : "r"(from), "r"(stride), "i"(Register)
               : "memory");
}

template <int Register>
LANEWISE_INLINE void store_tile(std::byte* to, int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(Register) : "memory");
}

template <int Register>
LANEWISE_INLINE void zero_tile() {
  asm volatile("tilezero %%tmm%c0" : : "i"(Register));
}

/// Unsigned bytes on the left, and signed ones on the right.
template <int Row, int Col>
LANEWISE_INLINE void add_products() {
  asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0"
               :
               : "i"((2 * Row) + Col), "i"(kLeft + Row), "i"(kRight + Col));
}

/// Gives the registers the extents of a block, so that they touch nothing past its edges.
inline void configure(int64_t rows, int64_t cols, int64_t depth) {
  struct alignas(64) {
    uint8_t palette[16] = {1};
    uint16_t row_bytes[16] = {};
    uint8_t rows[16] = {};
  } config;
  const auto set = [&config](int index, int64_t height, int64_t width) {
    if (height <= 0 || width <= 0) return;
    config.rows[index] = least(height, kSide);
    config.row_bytes[index] = least(width, kSide) * kWordBytes;
  };
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) set((2 * i) + j, rows - (i * kSide), cols - (j * kSide));
    set(kLeft + i, rows - (i * kSide), depth);
    set(kRight + i, depth, cols - (i * kSide));
  }
  asm volatile("ldtilecfg %0" : : "m"(config));
}

/// Some steps of up to 16 values of k, for a block of sums.
struct Block {
  const std::byte* a;
  int64_t a_stride;
  const std::byte* b;
  int64_t b_stride;
  int64_t steps;
  int64_t step_depth;
  /// What the sums start from. Null for zeros.
  const std::byte* start;
  int64_t start_stride;
  std::byte* out;
  int64_t out_stride;
  /// Of the next panel, at each step.
  int64_t fetches;
};

template <int Rows, int Cols>
void multiply_block(const Block& given, PageFetcher& fetcher) {
  const Block block = given;  // No store can change a copy.
  const auto for_each = [](auto visit) LANEWISE_INLINE_LAMBDA {
    visit(std::integral_constant<int, 0>());
    if constexpr (Cols > 1) visit(std::integral_constant<int, 1>());
    if constexpr (Rows > 1) visit(std::integral_constant<int, 2>());
    if constexpr (Rows > 1 && Cols > 1) visit(std::integral_constant<int, 3>());
  };
  const auto offset = [](int index, int64_t stride) LANEWISE_INLINE_LAMBDA {
    return (index / 2 * kSide * stride) + (index % 2 * kVectorBytes);
  };
  for_each([&](auto index) LANEWISE_INLINE_LAMBDA {
    if (block.start == nullptr) return zero_tile<index>();
    load_tile<index>(block.start + offset(index, block.start_stride), block.start_stride);
  });
  PageFetcher ahead = fetcher;
  for (int64_t step = 0; step < block.steps; ++step) {
    const std::byte* const a = block.a + (step * block.step_depth * kWordBytes);
    const std::byte* const b = block.b + (step * block.step_depth * block.b_stride);
    for_each([&](auto index) LANEWISE_INLINE_LAMBDA {
      constexpr int kRow = index / 2;
      constexpr int kCol = index % 2;
      if (kCol == 0) load_tile<kLeft + kRow>(a + (kRow * kSide * block.a_stride), block.a_stride);
      if (kRow == 0) stream_tile<kRight + kCol>(b + (kCol * kVectorBytes), block.b_stride);
      add_products<kRow, kCol>();
    });
    for (int64_t fetch = 0; fetch < block.fetches; ++fetch) ahead.step();
  }
  fetcher = ahead;
  for_each([&](auto index) LANEWISE_INLINE_LAMBDA {
    store_tile<index>(block.out + offset(index, block.out_stride), block.out_stride);
  });
}

/// From `k` on. The sums start from `start`, which has a column for each of the panel's.
inline void multiply_steps(const GemmPanel& panel, int64_t k, int64_t steps, int64_t step_depth,
                           const Matrix& start, int64_t upcoming_bytes) {
  const auto blocks_in = [](int64_t count) { return (count + kBlockSide - 1) / kBlockSide; };
  const int64_t all_steps = blocks_in(panel.rows) * blocks_in(panel.cols) * steps;
  Block block{};
  block.a_stride = panel.rows > 1 ? panel.a_rows[1] - panel.a_rows[0] : 0;
  block.b_stride = panel.b_stride;
  block.steps = steps;
  block.step_depth = step_depth;
  block.start_stride = start.row_stride;
  block.out_stride = panel.out.row_stride;
  constexpr int64_t kFetchBytes = kPages * kCacheLineBytes;
  constexpr int64_t kMostFetches = 8;
  block.fetches = least(((upcoming_bytes / kFetchBytes) + all_steps - 1) / all_steps, kMostFetches);
  PageFetcher fetcher(panel.upcoming, 0, kFetchBytes);
  // A new configuration waits for all earlier stores, so a last block is rather moved back to
  // overlap the one before.
  const bool may_overlap = panel.rows >= kBlockSide && start.data != panel.out.data;
  int64_t configured = 0;
  for (int64_t next = 0; next < panel.rows; next += kBlockSide) {
    const int64_t rows = least(panel.rows - next, kBlockSide);
    const int64_t height = may_overlap ? kBlockSide : rows;
    const int64_t row =
        may_overlap ? least(next, panel.rows - (rows > kSide ? kBlockSide : kSide)) : next;
    for (int64_t col = 0; col < panel.cols; col += kBlockSide) {
      const int64_t cols = least(panel.cols - col, kBlockSide);
      if (configured != (height * kBlockSide) + cols) configure(height, cols, step_depth);
      configured = (height * kBlockSide) + cols;
      block.a = panel.a + panel.a_rows[row] + panel.a_offsets[k];
      block.b = panel.b + (k * panel.b_stride) + (col * kWordBytes);
      if (start.data != nullptr)
        block.start = start.data + (row * start.row_stride) + (col * kWordBytes);
      block.out = panel.out.data + (row * panel.out.row_stride) + (col * kWordBytes);
      if (rows > kSide) {
        cols > kSide ? multiply_block<2, 2>(block, fetcher) : multiply_block<2, 1>(block, fetcher);
      } else {
        cols > kSide ? multiply_block<1, 2>(block, fetcher) : multiply_block<1, 1>(block, fetcher);
      }
    }
  }
}

inline void add_bias(const GemmPanel& panel) {
  for (int64_t col = 0; col < panel.cols; col += kSide) {
    const Partial at{col, panel.cols - col};
    const Vec<int32_t> bias = load<int32_t>(panel.out.bias.data, at);
    for (int64_t row = 0; row < panel.rows; ++row) {
      std::byte* const sums = panel.out.data + (row * panel.out.row_stride);
      store(sums, at, load<int32_t>(sums, at) + bias);
    }
  }
}

/// A last, shallower step must load and store the sums again, which takes as long as a few steps.
inline int64_t step_depth_for(int64_t depth) {
  constexpr int64_t kMostExtraSteps = 3;
  const int64_t fewest = (depth + kSide - 1) / kSide;
  for (int64_t steps = fewest; steps <= fewest + kMostExtraSteps; ++steps) {
    if (depth % steps == 0) return depth / steps;
  }
  return kSide;
}

/// The depth is not 0, and any bias is one row.
inline void multiply_panel(const GemmPanel& panel) {
  const GemmOutput& out = panel.out;
  if (out.accumulates && out.bias.data != nullptr) add_bias(panel);
  const Matrix sums{out.data, out.row_stride, kWordBytes};
  const Matrix start = out.accumulates ? sums : out.bias;
  const int64_t step = step_depth_for(panel.depth);
  const int64_t left = panel.depth % step;
  multiply_steps(panel, 0, panel.depth / step, step, start, panel.upcoming_bytes);
  if (left > 0) multiply_steps(panel, panel.depth - left, 1, left, sums, 0);
  // Otherwise the system would save 8 KiB of registers at each switch of threads.
  asm volatile("tilerelease");
}

inline void gather_rows(const GemmPanel& panel, std::byte* to, int64_t pitch) {
  const int64_t* const offsets = panel.a_offsets;
  for (int64_t k = 0, run = 0; k < panel.depth; k += run) {
    for (run = 1; k + run < panel.depth && offsets[k + run] == offsets[k] + (run * kWordBytes);)
      ++run;
    for (int64_t row = 0; row < panel.rows; ++row) {
      const std::byte* const source = panel.a + panel.a_rows[row] + offsets[k];
      std::byte* const target = to + (row * pitch) + (k * kWordBytes);
      int64_t done = 0;
      for (; done + kSide <= run; done += kSide)
        store(target, Whole{done}, load<int32_t>(source, Whole{done}));
      const Partial rest{done, run - done};
      if (done < run) store(target, rest, load<int32_t>(source, rest));
    }
  }
}

}  // namespace amx
}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
