// Picks the loop that suits a tile's layout.

#include "ukernels/copy/copy.h"

#include "ukernels/copy/channels.h"
#include "ukernels/copy/elements.h"
#include "ukernels/copy/rows.h"
#include "ukernels/copy/transpose.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

void copy(const CopyTile& given);

/// Fills dense pixels, by way of planes if the source is not planar already.
template <class T, int Channels>
void copy_pixels(const CopyTile& tile) {  // NOLINT(misc-no-recursion): one level deep.
  constexpr int64_t kSize = sizeof(T);
  if (tile.from.row_stride == kSize) return interleave<T, Channels>(tile);

  constexpr int64_t kPlaneBytes = 1024;
  constexpr int64_t kPixels = kPlaneBytes / kSize;
  alignas(kCacheLineBytes) std::byte planes[Channels * kPlaneBytes];
  for (int64_t next = 0; next < tile.rows; next += kPixels) {
    const CopyTile part =
        part_of(tile, smaller(next, tile.rows - Vec<T>::kLanes), 0, kPixels, Channels);
    const Matrix planar{planes, kSize, kPlaneBytes};
    copy({part.rows, Channels, kSize, part.from, planar});
    interleave<T, Channels>({part.rows, Channels, kSize, planar, part.to});
  }
}

/// Every second element of two vectors that overlap by one, so that none is read past the last.
struct EvenThenOdd {
  static constexpr int source(int lane, int lanes) { return (2 * lane) + (2 * lane / lanes); }
};

/// The destination's rows are contiguous, and the source's are not.
template <class T>
void gather(CopyTile tile) {  // NOLINT(misc-no-recursion)
  constexpr int64_t kSize = sizeof(T);
  constexpr int kLanes = Vec<T>::kLanes;

  if (tile.to.row_stride == tile.cols * kSize && tile.rows >= kLanes) {
    if (tile.cols == 2) return copy_pixels<T, 2>(tile);
    if (tile.cols == 3) return copy_pixels<T, 3>(tile);
    if (tile.cols == 4) return copy_pixels<T, 4>(tile);
  }
  if (tile.cols < kLanes) return copy_elements(tile);

  const int64_t step = tile.from.col_stride;
  if (step == 0) {
    return fill_rows<T>(tile, [](const std::byte* from) {
      return [value = Vec<T>(load_scalar<T>(from))](int64_t /*index*/) { return value; };
    });
  }
  if (step == -kSize) {
    return fill_rows<T>(tile, [](const std::byte* from) {
      return
          [from](int64_t index) { return reverse(load<T>(from - ((index + kLanes - 1) * kSize))); };
    });
  }

  if (tile.from.row_stride < 0) tile = with_rows_reversed(tile);
  const bool transposes = tile.from.row_stride == kSize;
  // Each row is a call, which costs more than a few vectors.
  const bool is_long = transposes || tile.cols >= 4 * kLanes;
  if (is_long && (step == 2 * kSize || step == 3 * kSize || step == 4 * kSize)) {
    const int64_t together = transposes ? step / kSize : 1;
    for (int64_t row = 0; row < tile.rows; row += together) {
      const CopyTile part = part_of(tile, row, 0, together, tile.cols);
      if (step == 2 * kSize) deinterleave<T, 2>(part);
      if (step == 3 * kSize) deinterleave<T, 3>(part);
      if (step == 4 * kSize) deinterleave<T, 4>(part);
    }
    return;
  }
  if (kSize >= 4 && step == 2 * kSize) {
    return fill_rows<T>(tile, [](const std::byte* from) {
      return [from](int64_t index) {
        const std::byte* const first = from + (2 * index * kSize);
        return shuffle<EvenThenOdd>(load<T>(first), load<T>(first + kVectorBytes - kSize));
      };
    });
  }
  if (transposes && tile.rows >= kTransposeRows<T>) return transpose<T>(tile);
  if constexpr (kSize < 4) {
    if (transposes && step == tile.rows * kSize) return transpose_pixels<T>(tile);
  }
  copy_elements(tile);
}

void copy(const CopyTile& given) {  // NOLINT(misc-no-recursion)
  // Walk the destination upward, along its narrower axis.
  CopyTile tile = given;
  if (tile.rows > 1 && tile.cols > 1 ? magnitude(tile.to.col_stride) < magnitude(tile.to.row_stride)
                                     : tile.rows == 1) {
    tile = with_axes_swapped(tile);
  }
  if (tile.to.row_stride < 0) tile = with_rows_reversed(tile);
  tile = with_axes_swapped(tile);

  const int64_t size = tile.element_size;
  if (tile.to.col_stride != size) return copy_elements(tile);
  if (tile.from.col_stride == size) return copy_rows(tile);
  if (size == 1) return gather<uint8_t>(tile);
  if (size == 2) return gather<uint16_t>(tile);
  if (size == 4) return gather<uint32_t>(tile);
  if (size == 8) return gather<uint64_t>(tile);
  copy_elements(tile);
}

}  // namespace

constexpr CopyTable copies = {copy, finish_streaming};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
