#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/common/checks.h"

namespace lanewise {

/// How threads share a dense call directly, in parts. A worker then has a few cache lines to fetch
/// from the caller, where a kernel and its tensors have dozens.
struct Sharing {
  /// `cost` is the bytes that each element moves, or their worth in arithmetic.
  static Sharing of(size_t elements, size_t cost, size_t most_threads) {
    // Several large parts a thread let the others make up for one that is late.
    constexpr size_t kLargePart = 8;
    constexpr size_t kMostPartsEach = 4;
    const size_t shares = elements / iterations_worth_a_thread(cost);
    const size_t threads = std::clamp<size_t>(shares, 1, most_threads);
    if (threads == 1) return {1, 1, shares < 2};
    const size_t each = std::clamp<size_t>(shares / threads / kLargePart, 1, kMostPartsEach);
    return {threads, threads * each, false};
  }

  /// Where a part of `extent` begins: at a multiple of `unit`, or at the end after the last part.
  int64_t boundary(size_t part, int64_t extent, int64_t unit) const {
    return part == parts ? extent : static_cast<int64_t>(extent * part / parts) / unit * unit;
  }

  size_t threads = 1;
  size_t parts = 1;
  /// Whether it takes no longer than handing work to another thread and back.
  bool is_brief = false;
};

}  // namespace lanewise
