#pragma once

// Winograd's F(m, 3) gives m outputs of a filter g on m + 2 inputs d as `output * ((filter * g) .
// (input * d))`. Nested, it gives a tile of m x m outputs from (m + 2)^2 products.

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Toom and Cook's construction, which evaluates polynomials at some points and at infinity.
template <int Outputs>
struct WinogradMatrices {
  static constexpr int kInputs = Outputs + 2;

  constexpr WinogradMatrices() {
    // These lose fewer bits than the usual 2 and -2.
    constexpr double kPoints[] = {0, 1, -1, 0.5, -2};
    constexpr int kInfinity = kInputs - 1;
    for (int j = 0; j < kInputs; ++j) {
      // The polynomial whose roots are the other points, and its value at this one.
      input[j][0] = 1;
      double value = 1;
      for (int other = 0; other < kInfinity; ++other) {
        if (other == j) continue;
        for (int power = kInfinity; power >= 0; --power)
          input[j][power] =
              (power > 0 ? input[j][power - 1] : 0) - (kPoints[other] * input[j][power]);
        if (j < kInfinity) value *= kPoints[j] - kPoints[other];
      }
      double power = 1;
      for (int i = 0; i < kInputs && j < kInfinity; ++i, power *= kPoints[j]) {
        if (i < Outputs) output[i][j] = power;
        if (i < 3) filter[j][i] = power / value;
      }
    }
    output[Outputs - 1][kInfinity] = filter[kInfinity][2] = 1;
  }

  double input[kInputs][kInputs] = {};
  double filter[kInputs][3] = {};
  double output[Outputs][kInputs] = {};
};

/// One tile of float32 pixels with contiguous channels, and its transform.
struct WinogradTile {
  int64_t channels;
  std::byte* pixels;
  int64_t row_stride;
  int64_t col_stride;
  /// A row of channels for each of the (m + 2)^2 points. They are accessed as whole vectors.
  std::byte* points;
  int64_t point_stride;
  /// A bit for each row and each column of input pixels. Those without are zeros, and not read.
  unsigned rows = ~0U;
  unsigned cols = ~0U;
};

struct WinogradKernels {
  /// From a tile of 3 x 3 taps, whose channels are filters, to points.
  void (*transform_filters)(const WinogradTile&);
  /// From pixels, which are also read as whole vectors, to points.
  void (*transform_input)(const WinogradTile&);
  /// The reverse, which then adds a padded row of biases, and clamps. Tells whether any result was
  /// not finite before that, and leaves NaN in the first point for the channels of those.
  bool (*transform_output)(const WinogradTile&, const std::byte* biases, float low, float high);
};

struct WinogradTable {
  WinogradKernels f2;
  WinogradKernels f4;
};

LANEWISE_DECLARE_TABLE(WinogradTable, winograds)

}  // namespace lanewise::ukernels
