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

/// What a link does to the accumulator `a`, with the elements `b` at its place. A form that takes
/// a splat comes right after the one that takes an array.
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
  // These four are followed by a link whose place has a byte for each element.
  kReplaceIf,
  kReplaceIfSplat,
  kReplaceUnless,
  kReplaceUnlessSplat,
  // These two take a splat that is not NaN.
  kAtLeast,
  kAtMost,
  kMultiplyByParts,  ///< a * b[0] + a * b[1], where the first product is exact.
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
  kStream,     ///< A store that may bypass the caches.
  kStoreLast,  ///< A store that ends the chain.
  kEnd,
};

constexpr size_t kLinkOpCount = static_cast<size_t>(LinkOp::kEnd) + 1;

/// Going from one link to the next takes longer than these do, so any two of them run as one.
constexpr LinkOp kPairedOps[] = {
    LinkOp::kLoad,          LinkOp::kAdd,           LinkOp::kAddSplat,
    LinkOp::kSubtract,      LinkOp::kSubtractSplat, LinkOp::kMultiply,
    LinkOp::kMultiplySplat, LinkOp::kStore,         LinkOp::kStoreLast};
constexpr size_t kPairedOpCount = sizeof(kPairedOps) / sizeof(LinkOp);

struct Link {
  LinkOp op;
  Place place;
  /// `op` as a number. Or, to run with the next link, where their ops are kPairedOps[i] and [j]:
  /// kLinkOpCount + i * kPairedOpCount + j.
  uint8_t entry = 0;
};

constexpr size_t kMaxLinks = 576;

/// Runs links over a block. kStream is a plain store unless `streams`, after which the caller must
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
