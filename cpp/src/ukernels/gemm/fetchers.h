#pragma once

// Bringing the next operand of a product into L2, a few bytes at each step of this one. A fetcher
// starts `done` bytes into it, and may run past its end, which cannot fault.

#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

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

/// Four pages side by side, for when memory sets the pace. The processor's own prefetcher then runs
/// ahead in each, which on Intel's servers brings half as many bytes again.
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
  static constexpr int64_t kPages = 4;
  static constexpr int64_t kPage = 4096;
  static constexpr int64_t kGroup = kPages * kPage;
  static constexpr int64_t kLastPage = kGroup - kPage;

  uintptr_t data_;
  int64_t at_;
  int64_t pace_;
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
