#pragma once

// Hardware prefetchers follow one steady stream well, but not eight short ones, nor one that pauses
// at the end of each row. The memory that is asked for need not exist.

#include "simd/row.h"
#include "ukernels/reduce.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// For a step that reads `Bytes` of a single stream.
template <int Bytes>
LANEWISE_INLINE void prefetch_stream(const std::byte* data) {
  // About what one core reads in the time that DRAM takes to answer.
  constexpr int64_t kAhead = 3072;
  for (int line = 0; line < Bytes; line += kCacheLineBytes) prefetch(data, kAhead + line);
}

/// For the rows of a whole group. Near their ends, the next group follows.
class GroupPrefetcher {
 public:
  LANEWISE_INLINE GroupPrefetcher(int64_t row_bytes, int64_t stride)
      : stride_(stride),
        wraps_at_(row_bytes - kAhead),
        wrapped_((kReductionGroup * stride) - (wraps_at_ > 0 ? wraps_at_ : 0)) {}

  /// Call this once for each cache line of the first row.
  LANEWISE_INLINE void operator()(const std::byte* first_row, int64_t offset) const {
    const int64_t target = offset + (offset < wraps_at_ ? kAhead : wrapped_);
    for (int row = 0; row < kReductionGroup; ++row) prefetch(first_row, target + (row * stride_));
  }

 private:
  static constexpr int64_t kAhead = 768;

  int64_t stride_;
  int64_t wraps_at_;
  int64_t wrapped_;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
