#include "ukernels/conv/winograd.h"

#include "simd/simd.h"
#include "ukernels/unrolled.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;
using V = Vec<float>;

template <int M>
constexpr WinogradMatrices<M> kMatrices;

/// One row of the input's matrix, or of the output's, times a column of vectors.
template <int M, bool IsInput, int Row>
LANEWISE_INLINE V row_times(const V (&column)[M + 2]) {
  V sum(0);
  bool is_first = true;
  unrolled<M + 2>([&](auto j) LANEWISE_INLINE_LAMBDA {
    constexpr int kCol = decltype(j)::value;
    constexpr auto kFactor = static_cast<float>(IsInput ? kMatrices<M>.input[Row][kCol]
                                                        : kMatrices<M>.output[Row % M][kCol]);
    if (kFactor == 0) return;
    if (is_first) {
      sum = kFactor == 1 ? column[kCol] : column[kCol] * kFactor;
    } else if (kFactor == 1 || kFactor == -1) {
      sum = kFactor == 1 ? sum + column[kCol] : sum - column[kCol];
    } else {
      sum = mul_add(column[kCol], V(kFactor), sum);
    }
    is_first = false;
  });
  return sum;
}

/// Multiplies what `read(i, j)` gives by the matrix on the left and by its transpose on the right.
template <int M, bool IsInput, class Read, class Write>
LANEWISE_INLINE void transform(Read read, Write write) {
  constexpr int kResults = IsInput ? M + 2 : M;
  V halfway[kResults][M + 2];
  for (int j = 0; j < M + 2; ++j) {
    V column[M + 2];
    unrolled<M + 2>([&](int i) LANEWISE_INLINE_LAMBDA { column[i] = read(i, j); });
    unrolled<kResults>([&](auto i) LANEWISE_INLINE_LAMBDA {
      halfway[i][j] = row_times<M, IsInput, decltype(i)::value>(column);
    });
  }
  for (int i = 0; i < kResults; ++i) {
    unrolled<kResults>([&](auto j) LANEWISE_INLINE_LAMBDA {
      write(i, j, row_times<M, IsInput, decltype(j)::value>(halfway[i]));
    });
  }
}

template <int M>
void transform_filters(const WinogradTile& given) {
  const WinogradTile tile = given;
  const auto weighted = [](int row, const V(&taps)[3]) LANEWISE_INLINE_LAMBDA {
    const auto factor = [row](int k) LANEWISE_INLINE_LAMBDA {
      return V(static_cast<float>(kMatrices<M>.filter[row][k]));
    };
    return mul_add(taps[2], factor(2), mul_add(taps[1], factor(1), taps[0] * factor(0)));
  };
  for (int64_t at = 0; at < tile.channels * int64_t{sizeof(float)}; at += kVectorBytes) {
    V halfway[M + 2][3];
    for (int j = 0; j < 3; ++j) {
      V column[3];
      for (int i = 0; i < 3; ++i)
        column[i] = load<float>(tile.pixels + (i * tile.row_stride) + (j * tile.col_stride) + at);
      unrolled<M + 2>([&](int i) LANEWISE_INLINE_LAMBDA { halfway[i][j] = weighted(i, column); });
    }
    for (int i = 0; i < M + 2; ++i) {
      unrolled<M + 2>([&](int j) LANEWISE_INLINE_LAMBDA {
        store(tile.points + (((i * (M + 2)) + j) * tile.point_stride) + at,
              weighted(j, halfway[i]));
      });
    }
  }
}

template <int M>
void transform_input(const WinogradTile& given) {
  const WinogradTile tile = given;  // No store can change a copy.
  for (int64_t at = 0; at < tile.channels * int64_t{sizeof(float)}; at += kVectorBytes) {
    transform<M, true>(
        [&](int i, int j) LANEWISE_INLINE_LAMBDA {
          if (__builtin_expect(((tile.rows >> i) & (tile.cols >> j) & 1) == 0, 0)) return V(0);
          return load<float>(tile.pixels + (i * tile.row_stride) + (j * tile.col_stride) + at);
        },
        [&](int i, int j, V point) LANEWISE_INLINE_LAMBDA {
          store(tile.points + (((i * (M + 2)) + j) * tile.point_stride) + at, point);
        });
  }
}

template <int M>
bool transform_output(const WinogradTile& given, const std::byte* biases, float low, float high) {
  const WinogradTile tile = given;
  const int64_t bytes = tile.channels * int64_t{sizeof(float)};
  bool has_failed = false;
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    const V bias = load<float>(biases + at);
    V check(0);
    transform<M, false>(
        [&](int i, int j) LANEWISE_INLINE_LAMBDA {
          return load<float>(tile.points + (((i * (M + 2)) + j) * tile.point_stride) + at);
        },
        [&](int i, int j, V sum) LANEWISE_INLINE_LAMBDA {
          check = mul_add(sum, V(0), check);
          std::byte* const to = tile.pixels + (i * tile.row_stride) + (j * tile.col_stride) + at;
          const V result = at_most(at_least(sum + bias, V(low)), V(high));
          at + kVectorBytes <= bytes ? store(to, result) : store_partial(to, result, bytes - at);
        });
    store(tile.points + at, check);
    has_failed |= any(is_nan(check));
  }
  return has_failed;
}

}  // namespace

constexpr WinogradTable winograds = {
    {transform_filters<2>, transform_input<2>, transform_output<2>},
    {transform_filters<4>, transform_input<4>, transform_output<4>}};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
