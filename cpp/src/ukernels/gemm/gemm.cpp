#include "ukernels/gemm/gemm.h"

#include "simd/fold.h"
#include "simd/row.h"
#include "simd/simd.h"
#include "ukernels/gemm/fetchers.h"
#include "ukernels/gemm/products.h"

#if defined(LANEWISE_TARGET_AVX512) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define LANEWISE_HAS_AMX
#include "ukernels/gemm/amx.h"
#endif

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

// Whether part of a vector is stored by one instruction.
constexpr bool kMasksStores = kVectorBytes == 64;

// Intel's cores wait for a panel that is only in L2. A step of narrower vectors is too brief to
// have room for these prefetches.
constexpr bool kFetchesPanel = kVectorBytes == kCacheLineBytes;
constexpr int kPanelAheadBytes = 1024;

template <class T>
constexpr int kDotRows = std::is_floating_point_v<T> ? 3 * kRegisters / 16 : 1;
constexpr int kDotCols = 4;

/// GCC for AArch64 would move every load of a step to its start, and so spill some sums.
LANEWISE_INLINE void keep_order() {
#if defined(LANEWISE_TARGET_NEON)
  asm volatile("");
#endif
}

template <class T>
LANEWISE_INLINE Vec<T> clamped(Vec<T> v, const GemmOutput& out) {
  return at_most(at_least(v, Vec<T>(static_cast<T>(out.low))), Vec<T>(static_cast<T>(out.high)));
}

/// Writes sums that are in memory, in rows of `pitch`, from (`row`, `col`) of the output on.
template <class T>
[[gnu::noinline]] void write_sums(const GemmOutput& out, int64_t row, int64_t rows, int64_t col,
                                  int64_t cols, const T* sums, int64_t pitch) {
  for (int64_t i = row; i < row + rows; ++i, sums += pitch) {
    std::byte* const to = out.data + (i * out.row_stride);
    for (int64_t done = 0; done < cols; done += Vec<T>::kLanes) {
      const Partial at{col + done, cols - done};
      Vec<T> v = load<T>(sums + done);
      if (out.accumulates) v = v + load<T>(to, at);
      if (const std::byte* bias = out.bias.data) {
        v = v + (out.bias.col_stride != 0 ? load<T>(bias, at)
                                          : load_scalar<T>(bias + (i * out.bias.row_stride)));
      }
      if (out.addend.data != nullptr)
        v = v + load<T>(out.addend.data + (i * out.addend.row_stride), at);
      store(to, at, out.clamps ? clamped(v, out) : v);
    }
  }
}

template <class P, int Rows, int Vectors>
struct Tile {
  using T = typename P::Sum;
  using V = Vec<T>;

  template <class Visit>
  LANEWISE_INLINE void for_each(Visit visit) {
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) visit(sums[i][j], i, j);
    }
  }

  LANEWISE_INLINE void multiply(const GemmPanel& panel, int64_t row, int64_t pace) {
    for_each([](V& sum, int, int) LANEWISE_INLINE_LAMBDA { sum = V(0); });
    const std::byte* a[Rows];
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) a[i] = panel.a + panel.a_rows[row + i];
    const int64_t fetched = row * panel.depth * pace;
    const bool fetches = pace > 0 && fetched < panel.upcoming_bytes;
    const std::byte* b = panel.b;
    const int64_t b_stride = panel.b_stride;
    const int64_t* const end = panel.a_offsets + panel.depth;
    const auto run = [&](auto fetcher) LANEWISE_INLINE_LAMBDA {
      for (const int64_t* offset = panel.a_offsets; offset != end; ++offset, b += b_stride) {
        V right[Vectors];
#pragma GCC unroll 8
        for (int j = 0; j < Vectors; ++j) right[j] = load<T>(b + (j * kVectorBytes));
        const int64_t at = *offset;
#pragma GCC unroll 8
        for (int i = 0; i < Rows; ++i) {
          const V left(load_scalar<T>(a[i] + at));
#pragma GCC unroll 8
          for (int j = 0; j < Vectors; ++j) sums[i][j] = P::add(sums[i][j], left, right[j]);
          if (i % 3 == 2) keep_order();
          if (kFetchesPanel && i < Vectors) prefetch(b, kPanelAheadBytes + (i * kVectorBytes));
        }
        fetcher.step();
      }
    };
    if constexpr (Vectors == P::kVectors && kVectorBytes == kCacheLineBytes) {
      if (fetches && P::kRows * pace >= kCacheLineBytes)
        return run(PageFetcher(panel.upcoming, fetched, Rows * pace));
    }
    run(fetches ? LineFetcher(panel.upcoming, fetched, Rows * pace) : LineFetcher(panel.b, 0, 0));
  }

  LANEWISE_INLINE void write(const GemmOutput& out, int64_t row, int64_t cols) {
    constexpr int64_t kLastCol = (Vectors - 1) * V::kLanes;
    const bool is_ragged = cols < Vectors * V::kLanes;
    std::byte* const corner = out.data + (row * out.row_stride);
    const int64_t stride = out.row_stride;
    const auto place = [=](int i, int j) LANEWISE_INLINE_LAMBDA {
      return corner + (i * stride) + (j * kVectorBytes);
    };
    if (kMasksStores && is_ragged && !out.accumulates && out.bias.data == nullptr &&
        out.addend.data == nullptr && !out.clamps) {
      return for_each([&](V& sum, int i, int j) LANEWISE_INLINE_LAMBDA {
        j + 1 < Vectors ? store(place(i, j), sum)
                        : store_partial(place(i, j), sum, (cols - kLastCol) * sizeof(T));
      });
    }
    const auto for_whole = [&](auto visit) LANEWISE_INLINE_LAMBDA {
      for_each([&](V& sum, int i, int j) LANEWISE_INLINE_LAMBDA {
        if (j + 1 < Vectors || !is_ragged) visit(sum, i, j);
      });
    };
    T ragged[Rows][V::kLanes];
    if (is_ragged) {
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) store(ragged[i], sums[i][Vectors - 1]);
    }
    if (out.accumulates)
      for_whole([&](V& sum, int i, int j)
                    LANEWISE_INLINE_LAMBDA { sum = sum + load<T>(place(i, j)); });
    if constexpr (P::kTakesBias) {
      const Matrix& bias = out.bias;
      if (bias.data != nullptr && bias.col_stride != 0) {
        for_whole([&](V& sum, int, int j) LANEWISE_INLINE_LAMBDA {
          sum = sum + load<T>(bias.data + (j * kVectorBytes));
        });
      } else if (bias.data != nullptr) {
        for_each([&](V& sum, int i, int) LANEWISE_INLINE_LAMBDA {
          sum = sum + load_scalar<T>(bias.data + ((row + i) * bias.row_stride));
        });
      }
      if (std::is_floating_point_v<T> && out.addend.data != nullptr) {
        for_whole([&](V& sum, int i, int j) LANEWISE_INLINE_LAMBDA {
          sum = sum +
                load<T>(out.addend.data + ((row + i) * out.addend.row_stride) + (j * kVectorBytes));
        });
      }
      if (std::is_floating_point_v<T> && out.clamps)
        for_each([&](V& sum, int, int) LANEWISE_INLINE_LAMBDA { sum = clamped(sum, out); });
    }
    for_whole([&](V& sum, int i, int j) LANEWISE_INLINE_LAMBDA { store(place(i, j), sum); });
    if (is_ragged) write_sums(out, row, Rows, kLastCol, cols - kLastCol, ragged[0], V::kLanes);
  }

  V sums[Rows][Vectors];
};

template <class P, int Rows, int Vectors>
[[gnu::noinline]] void multiply_rows(const GemmPanel& panel, int64_t row, int64_t pace) {
  for (; row + Rows <= panel.rows; row += Rows) {
    Tile<P, Rows, Vectors> tile;
    const auto fetch = [&](const std::byte* data, int64_t stride) LANEWISE_INLINE_LAMBDA {
      tile.for_each([&](auto& /*sum*/, int i, int j) LANEWISE_INLINE_LAMBDA {
        if (j * kVectorBytes % kCacheLineBytes == 0)
          prefetch(data, ((row + i) * stride) + (j * kVectorBytes));
      });
    };
    if (panel.out.addend.row_stride != 0) fetch(panel.out.addend.data, panel.out.addend.row_stride);
    fetch(panel.out.data, panel.out.row_stride);
    tile.multiply(panel, row, pace);
    tile.write(panel.out, row, panel.cols);
  }
}

template <class P, int Vectors, int Rows = P::kRows - 1>
LANEWISE_INLINE void multiply_last_rows(const GemmPanel& panel, int64_t left, int64_t pace) {
  if (left == Rows) return multiply_rows<P, Rows, Vectors>(panel, panel.rows - left, pace);
  if constexpr (Rows > 1) multiply_last_rows<P, Vectors, Rows - 1>(panel, left, pace);
}

/// The bytes to fetch for each row and each step of k, so that they arrive evenly.
LANEWISE_INLINE int64_t pace_of(const GemmPanel& panel, int64_t tile_rows) {
  // A lone tile streams its own panel as fast as memory goes.
  if (panel.rows <= tile_rows || panel.upcoming_bytes <= 0 || panel.depth == 0) return 0;
  return ((panel.upcoming_bytes - 1) / (panel.rows * panel.depth)) + 1;
}

template <class P, int Vectors = P::kVectors>
void multiply_panel(const GemmPanel& panel) {
  if constexpr (Vectors > 1) {
    if (panel.cols <= (Vectors - 1) * Vec<typename P::Sum>::kLanes)
      return multiply_panel<P, Vectors - 1>(panel);
  }
  const int64_t pace = pace_of(panel, P::kRows);
  if (panel.rows >= P::kRows) multiply_rows<P, P::kRows, Vectors>(panel, 0, pace);
  multiply_last_rows<P, Vectors>(panel, panel.rows % P::kRows, pace);
}

template <class T>
void multiply_stream(const GemmPanel& given) {
  using V = Vec<T>;
  const GemmPanel panel = given;  // No store can change a copy.
  constexpr int64_t kRowsAtOnce = 12;
  for (int64_t row = 0; row < panel.rows; row += kRowsAtOnce) {
    const int64_t rows = panel.rows - row < kRowsAtOnce ? panel.rows - row : kRowsAtOnce;
    T a[kRowsAtOnce][kStreamedRows];
    for (int64_t i = 0; i < rows; ++i) {
      for (int k = 0; k < kStreamedRows; ++k)
        a[i][k] = load_scalar<T>(panel.a + panel.a_rows[row + i] + panel.a_offsets[k]);
    }
    const auto step = [&](auto at) LANEWISE_INLINE_LAMBDA {
      V b[kStreamedRows];
#pragma GCC unroll 8
      for (int k = 0; k < kStreamedRows; ++k) b[k] = load<T>(panel.b + (k * panel.b_stride), at);
      std::byte* out = panel.out.data + (row * panel.out.row_stride);
      for (int64_t i = 0; i < rows; ++i, out += panel.out.row_stride) {
        V sum(0);
#pragma GCC unroll 8
        for (int k = 0; k < kStreamedRows; ++k) sum = Plain<T>::add(sum, V(a[i][k]), b[k]);
        store(out, at, panel.out.accumulates ? sum + load<T>(out, at) : sum);
      }
    };
    // Loads that straddle cache lines stream more slowly.
    int64_t col = -reinterpret_cast<uintptr_t>(panel.b) % kVectorBytes / sizeof(T);
    if (col > 0) step(Partial{0, col < panel.cols ? col : panel.cols});
    for (; col + V::kLanes <= panel.cols; col += V::kLanes) step(Whole{col});
    if (col < panel.cols) step(Partial{col, panel.cols - col});
  }
}

// The sums of this many columns are written together.
constexpr int64_t kDotBatch = 32;

/// Stores the sums of some rows with some columns. Those past the last repeat it.
template <class T, int Cols, int Rows = kDotRows<T>>
[[gnu::noinline]] void dot_tile(const GemmDots& dots, int64_t row, int64_t col, T* sums) {
  if constexpr (Rows > 1) {
    if (dots.rows - row < Rows) return dot_tile<T, Cols, Rows - 1>(dots, row, col, sums);
  }
  using V = Vec<T>;
  const std::byte* a[Rows];
  const std::byte* b[Cols];
  Tile<Plain<T>, Rows, Cols> tile;
  tile.for_each([&](V& sum, int i, int j) LANEWISE_INLINE_LAMBDA {
    sum = V(0);
    a[i] = dots.a + ((row + i) * dots.a_stride);
    b[j] = dots.b + ((col + j < dots.cols ? col + j : dots.cols - 1) * dots.b_stride);
  });
  // Columns of up to a page are too short for the processor's prefetchers to pick up.
  const int64_t ahead = dots.depth * sizeof(T) <= 4096 ? Cols * dots.b_stride : 8 * kCacheLineBytes;
  const auto step = [&](auto at) LANEWISE_INLINE_LAMBDA {
    V left[Rows];
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) left[i] = load<T>(a[i], at);
#pragma GCC unroll 8
    for (int j = 0; j < Cols; ++j) {
      const V right = load<T>(b[j], at);

      prefetch(b[j], (at.index * sizeof(T)) + ahead);
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i)
        tile.sums[i][j] = Plain<T>::add(tile.sums[i][j], left[i], right);
      keep_order();
    }
  };
  const int64_t whole = dots.depth - (dots.depth % V::kLanes);
  for (int64_t k = 0; k < whole; k += V::kLanes) step(Whole{k});
  if (whole < dots.depth) step(Partial{whole, dots.depth - whole});
  tile.for_each([&](V& sum, int i, int j) LANEWISE_INLINE_LAMBDA {
    sums[(i * kDotBatch) + j] = combine_lanes<Addition>(sum).raw[0];
  });
}

template <class T>
void multiply_dots(const GemmDots& dots) {
  // These rows all meet some columns of B while those are in L1.
  constexpr int64_t kRowsAtOnce = 18;
  T sums[kRowsAtOnce * kDotBatch];
  for (int64_t row = 0; row < dots.rows; row += kRowsAtOnce) {
    const int64_t rows = dots.rows - row < kRowsAtOnce ? dots.rows - row : kRowsAtOnce;
    for (int64_t col = 0; col < dots.cols; col += kDotBatch) {
      const int64_t cols = dots.cols - col < kDotBatch ? dots.cols - col : kDotBatch;
      for (int64_t j = 0; j < cols; j += kDotCols) {
        const auto tile = cols - j > 1 ? dot_tile<T, kDotCols> : dot_tile<T, 1>;
        for (int64_t i = 0; i < rows; i += kDotRows<T>)
          tile(dots, row + i, col + j, sums + (i * kDotBatch) + j);
      }
      write_sums(dots.out, row, rows, col, cols, sums, kDotBatch);
    }
  }
}

template <class P>
void pack(const std::byte* from, int64_t stride, int64_t rows, int64_t cols, std::byte* to,
          int64_t panel_stride) {
  using T = typename P::Sum;
  constexpr int64_t kRowBytes = int64_t{P::kVectors} * kVectorBytes;
  const int64_t bytes = cols * sizeof(T);
  // Far enough that a row has come from memory by its turn.
  const int64_t ahead = 4 * stride;
  for (int64_t row = 0; row < rows; ++row) {
    const std::byte* const source = from + (row * stride);
    std::byte* panel = to + (row * kRowBytes);
    int64_t at = 0;
    for (; at + kRowBytes <= bytes; at += kRowBytes, panel += panel_stride) {
#pragma GCC unroll 8
      for (int j = 0; j < kRowBytes; j += kVectorBytes) {
        if (j % kCacheLineBytes == 0) prefetch(source, at + j + ahead);
        store(panel + j, load<T>(source + at + j));
      }
    }
    for (; at < bytes; at += kVectorBytes, panel += kVectorBytes)
      store(panel,
            load_partial<T>(source + at, bytes - at < kVectorBytes ? bytes - at : kVectorBytes));
  }
}

/// Words have only panels.
template <class P, class T = typename P::Sum>
constexpr GemmKernels kWordKernels = {
    Vec<T>::kLanes, P::kRows, P::kVectors * Vec<T>::kLanes, multiply_panel<P>, nullptr,
    nullptr,        pack<P>};

template <class T, class P = Plain<T>>
constexpr GemmKernels kKernels = {
    Vec<T>::kLanes,   P::kRows, P::kVectors * Vec<T>::kLanes, multiply_panel<P>, multiply_stream<T>,
    multiply_dots<T>, pack<P>};

#ifdef LANEWISE_ADD_QUADS
constexpr GemmKernels kQuadKernels = kWordKernels<Quads>;
#else
constexpr GemmKernels kQuadKernels = {};
#endif

#ifdef LANEWISE_HAS_AMX
constexpr GemmKernels kAmxKernels = [] {
  GemmKernels kernels = kQuadKernels;
  kernels.tile_rows = amx::kBlockSide;
  kernels.panel = amx::multiply_panel;
  kernels.gather = amx::gather_rows;
  return kernels;
}();
#else
constexpr GemmKernels kAmxKernels = {};
#endif

}  // namespace

constexpr GemmTable gemms = {kKernels<float>,   kKernels<double>,    kKernels<int32_t>,
                             kKernels<int64_t>, kWordKernels<Pairs>, kQuadKernels,
                             kAmxKernels};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
