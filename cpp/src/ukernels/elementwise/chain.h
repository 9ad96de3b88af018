#pragma once

// A chain is a run of cheap float ops in one loop. It holds several vectors in registers as an
// accumulator and takes them through each link in turn, so that choosing the op costs little, and
// the loads and stores of one step overlap the arithmetic of the next.

#include <cstddef>
#include <cstdint>

#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Element (row, col) lies at bases[base] + offset + row * row_stride + col * col_stride.
struct Place {
  int64_t row_stride;
  int32_t offset;
  uint8_t base;
  uint8_t col_stride;  ///< The size of an element, or 0 for a splat or a spill.
  bool is_splat;       ///< One element stands for a whole row.
};

/// A spill holds one accumulator of any ISA, and has no strides.
constexpr int32_t kSpillBytes = 512;

/// What a link does to the accumulator `a`, with the elements `b` at its place.
enum class LinkOp : uint8_t {
  kLoad,
  kLoadSplat,
  kAdd,
  kAddSplat,
  kSubtract,
  kSubtractSplat,
  kSubtractFrom,  ///< b - a
  kSubtractFromSplat,
  kMultiply,
  kMultiplySplat,
  kDivide,
  kDivideSplat,
  kDivideInto,  ///< b / a
  kDivideIntoSplat,
  kMinimum,
  kMinimumSplat,
  kMaximum,
  kMaximumSplat,
  // These four are followed by a kNone whose place has a byte for each element.
  kReplaceIf,
  kReplaceIfSplat,
  kReplaceUnless,
  kReplaceUnlessSplat,
  // These four are followed by a kNone whose place has the array that `b` multiplies.
  kAddProduct,
  kAddProductSplat,
  kSubtractProduct,
  kSubtractProductSplat,
  // These two take a splat that is not NaN.
  kAtLeast,
  kAtMost,
  kMultiplyByParts,  ///< a * b[0] + a * b[1], with the first product fused where it can be.
  // These four are for float32 alone.
  kLoadU8,
  kLoadS8,
  kLoadU16,
  kLoadS16,
  kNegative,
  kAbs,
  kSquare,
  kSqrt,
  kFloor,
  kCeil,
  kTrunc,
  kRint,
  kStore,
  kStream,     ///< A store that can bypass the caches.
  kStoreLast,  ///< The same, and the end of the chain.
  kSumLast,    ///< Adds all of a float32 accumulator to the float64 at its place, and ends too.
  kNone,
};

constexpr size_t kLinkOpCount = static_cast<size_t>(LinkOp::kNone) + 1;

/// The ops whose `b` may be an array or a splat.
constexpr struct {
  LinkOp array, splat;
} kLinkForms[] = {
    {LinkOp::kLoad, LinkOp::kLoadSplat},
    {LinkOp::kAdd, LinkOp::kAddSplat},
    {LinkOp::kSubtract, LinkOp::kSubtractSplat},
    {LinkOp::kSubtractFrom, LinkOp::kSubtractFromSplat},
    {LinkOp::kMultiply, LinkOp::kMultiplySplat},
    {LinkOp::kDivide, LinkOp::kDivideSplat},
    {LinkOp::kDivideInto, LinkOp::kDivideIntoSplat},
    {LinkOp::kMinimum, LinkOp::kMinimumSplat},
    {LinkOp::kMaximum, LinkOp::kMaximumSplat},
    {LinkOp::kReplaceIf, LinkOp::kReplaceIfSplat},
    {LinkOp::kReplaceUnless, LinkOp::kReplaceUnlessSplat},
    {LinkOp::kAddProduct, LinkOp::kAddProductSplat},
    {LinkOp::kSubtractProduct, LinkOp::kSubtractProductSplat},
};

/// Going from one link to the next takes as long as a cheap op, so common pairs run as one.
constexpr bool is_pair(LinkOp first, LinkOp second) {
  const auto is_cheap = [](LinkOp op) {
    return op == LinkOp::kAdd || op == LinkOp::kAddSplat || op == LinkOp::kSubtract ||
           op == LinkOp::kSubtractSplat || op == LinkOp::kMultiply ||
           op == LinkOp::kMultiplySplat || op == LinkOp::kSquare;
  };
  const bool ends = second == LinkOp::kStoreLast;
  if (second == LinkOp::kSumLast) return first == LinkOp::kSquare || first == LinkOp::kMultiply;
  if (second == LinkOp::kMultiplyByParts)
    return first == LinkOp::kLoadU8 || first == LinkOp::kSubtractSplat;
  if (is_cheap(first)) return is_cheap(second) || second == LinkOp::kStore || ends;
  if (first == LinkOp::kLoad) return is_cheap(second);
  if (first == LinkOp::kStore) return second == LinkOp::kLoad;
  if (first == LinkOp::kLoadU8) return second == LinkOp::kMultiplySplat;
  const bool often_ends = first == LinkOp::kDivideSplat || first == LinkOp::kAtLeast ||
                          first == LinkOp::kAtMost || first == LinkOp::kAddProduct ||
                          first == LinkOp::kAddProductSplat;
  return often_ends && ends;
}

/// The functions that run links: one for each op, in their order, and then one for each pair.
struct Entries {
  LinkOp firsts[UINT8_MAX] = {};
  LinkOp seconds[UINT8_MAX] = {};  ///< kNone for an op alone.
  size_t count = 0;
  /// By a link's op and the next one's.
  uint8_t of[kLinkOpCount][kLinkOpCount] = {};
};

constexpr Entries kEntries = [] {
  Entries entries;
  entries.count = kLinkOpCount;
  for (size_t i = 0; i < kLinkOpCount; ++i) {
    entries.firsts[i] = static_cast<LinkOp>(i);
    entries.seconds[i] = LinkOp::kNone;
    for (size_t j = 0; j < kLinkOpCount; ++j) {
      entries.of[i][j] = i;
      if (!is_pair(static_cast<LinkOp>(i), static_cast<LinkOp>(j))) continue;
      entries.firsts[entries.count] = static_cast<LinkOp>(i);
      entries.seconds[entries.count] = static_cast<LinkOp>(j);
      entries.of[i][j] = entries.count++;
    }
  }
  return entries;
}();

struct Link {
  LinkOp op;
  Place place;
  bool is_streaming = false;  ///< A kStream or kStoreLast that may bypass the caches.
  bool prefetches = false;    ///< Its place is dense, and beyond the caches.
  uint8_t entry = 0;          ///< In kEntries.
};

constexpr size_t kMaxLinks = 576;

/// Runs links over a block. They bypass the caches only if `streams`, after which the caller must
/// end with `finish_streaming`.
using Chain = void (*)(const Link* links, size_t count, std::byte* const* bases, int64_t rows,
                       int64_t cols, bool streams);

/// Null on the scalar ISA, which has too few registers to gain.
struct ChainTable {
  Chain float32;
  Chain float64;
};

LANEWISE_DECLARE_TABLE(ChainTable, chains)

}  // namespace lanewise::ukernels
