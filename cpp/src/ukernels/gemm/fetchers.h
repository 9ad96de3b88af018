#pragma once

// Fetching a product's next weights, a few bytes at each step. A fetcher brings them into L2, from
// `done` bytes on. It may run past their end, which cannot fault.

#include "simd/row.h"
#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

LANEWISE_INLINE void fetch_to_level2(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-int-to-ptr)
}

/// In order, for up to a cache line a step.
class LineFetcher {
 public:
  LANEWISE_INLINE LineFetcher(const std::byte* data, int64_t done, int64_t pace)
      : next_(reinterpret_cast<uintptr_t>(data) + done), pace_(pace) {}

  LANEWISE_INLINE void step() {
    fetch_to_level2(next_);
    next_ += pace_;
  }

 private:
  uintptr_t next_;
  int64_t pace_;
};

// Where memory sets the pace, a group of pages is fetched side by side. The processor's own
// prefetcher then runs ahead in each, which on Intel's servers brings up to half as many bytes
// again.
constexpr int64_t kPages = 4;
constexpr int64_t kPage = 4096;
constexpr int64_t kGroup = kPages * kPage;

class PageFetcher {
 public:
  LANEWISE_INLINE PageFetcher(const std::byte* data, int64_t done, int64_t pace)
      : data_(reinterpret_cast<uintptr_t>(data)),
        at_((done / kGroup * kGroup) + kLastPage + (done % kGroup / kPages)),
        pace_((pace + kPages - 1) / kPages) {}

  LANEWISE_INLINE void step() {
#pragma GCC unroll 4
    for (int page = kPages - 1; page >= 0; --page) fetch_to_level2(data_ + at_ - (page * kPage));
    // At the end of a page, the carry moves it on to the next group.
    at_ = (at_ + pace_) | kLastPage;
  }

 private:
  static constexpr int64_t kLastPage = kGroup - kPage;

  uintptr_t data_;
  int64_t at_;
  int64_t pace_;
};

/// For a reader that goes through memory in order: the share of the next group, or else of the next
/// page, that goes with the `Bytes` at `from`.
template <int Bytes>
LANEWISE_INLINE void fetch_ahead(const std::byte* from, bool from_several_pages) {
  constexpr uintptr_t kLines = (Bytes + kCacheLineBytes - 1) / kCacheLineBytes;
  static_assert(kPages % kLines == 0);
  const auto fetch = [from](int64_t ahead, int64_t stride) LANEWISE_INLINE_LAMBDA {
#pragma GCC unroll 4
    for (uintptr_t line = 0; line < kLines; ++line) prefetch(from, ahead + (line * stride));
  };
  if (!from_several_pages) return fetch(kPage, kCacheLineBytes);
  const uintptr_t at = reinterpret_cast<uintptr_t>(from) % kGroup;
  const uintptr_t line = at / kCacheLineBytes / kLines * kLines;
  fetch(kGroup - at + (line % kPages * kPage) + (line / kPages * kCacheLineBytes), kPage);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
