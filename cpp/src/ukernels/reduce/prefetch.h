#pragma once

// Hardware prefetchers follow long streams well, but not eight short ones, nor one that pauses at
// the end of each row. The memory that is asked for need not exist.

#include "ukernels/prefetch_ahead.h"
#include "ukernels/reduce/reduce.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// For the rows of a whole group. Near their ends, the next group follows.
class GroupPrefetcher {
 public:
  LANEWISE_INLINE GroupPrefetcher(int64_t row_bytes, const ReductionBlock& group)
      : vetoes_(group.group_stride == row_bytes ? 1 : 0),
        stride_(group.stride),
        wraps_at_(row_bytes - kAhead),
        wrapped_(group.group_stride - (wraps_at_ > 0 ? wraps_at_ : 0)) {}

  /// Once for each cache line, and never for rows that run on into the next group's: those are
  /// long streams.
  LANEWISE_INLINE bool is_due(size_t offset) const {
    return (offset | vetoes_) % kCacheLineBytes == 0;
  }

  LANEWISE_INLINE void operator()(const std::byte* first_row, int64_t offset) const {
    const int64_t target = offset + (offset < wraps_at_ ? kAhead : wrapped_);
    for (int row = 0; row < kReductionGroup; ++row) prefetch(first_row, target + (row * stride_));
  }

 private:
  static constexpr int64_t kAhead = 768;

  size_t vetoes_;
  int64_t stride_;
  int64_t wraps_at_;
  int64_t wrapped_;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
