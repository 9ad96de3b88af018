#pragma once

#include <optional>

#include "kernels/conv/filters.h"

namespace lanewise {

/// A 3 x 3 convolution of float32 by Winograd's F(2, 3) or F(4, 3), with weights that were
/// transformed beforehand. Tiles lie on one grid over the whole output, so no window changes a bit.
/// One with a result that is not finite is computed again, directly.
class WinogradConv {
 public:
  /// Nothing if the convolution is of another kind, or a direct one would be faster.
  static std::optional<WinogradConv> choose(Isa isa, const SlidingAxes& axes, int64_t images,
                                            int64_t inputs, int64_t outputs);

  /// The outputs along each side of a tile.
  int64_t side() const { return side_; }
  size_t packed_bytes() const {
    return points() * method_.depth * method_.row_bytes(outputs_) + kCacheLineBytes;
  }
  void pack(const Filters& filters, std::byte* to) const;

  /// `corner` is the row and column of the whole output at which the windows start.
  void run(const Windows& windows, const Coordinates& corner, const Filters& filters,
           const GemmMethod& direct, const Epilogue& epilogue, const KernelCall& call,
           const Cost& cost) const;

 private:
  class Loop;

  int64_t points() const { return (side_ + 2) * (side_ + 2); }
  int64_t point_bytes() const { return method_.depth * method_.panel_row_bytes(); }
  /// Of the panel that holds a filter. Weights lie as they are read: for each panel, each point.
  int64_t offset_of(int64_t filter, int64_t point) const {
    return ((filter / method_.kernels->tile_cols * points()) + point) * point_bytes();
  }

  /// For one point of every tile.
  GemmMethod method_;
  int64_t side_ = 0;
  int64_t outputs_ = 0;
};

}  // namespace lanewise
