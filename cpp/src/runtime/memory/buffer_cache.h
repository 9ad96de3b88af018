#pragma once

// Memory for outputs. Page faults on a fresh buffer cost more than most kernels, so large buffers
// that are freed are kept, up to a limit, for the next request of their size. Those that go unused
// for a second or so are given back, apart from 32 MiB. Thread-safe.

#include <cstddef>

#include "core/internal.h"

namespace lanewise {

/// At least `bytes` bytes, 64-byte aligned and not cleared. If the system has none, empties the
/// cache and tries again before it throws std::bad_alloc.
LANEWISE_INTERNAL void* acquire_buffer(size_t bytes);

/// Takes back a buffer, given the size that was asked for.
LANEWISE_INTERNAL void release_buffer(void* buffer, size_t bytes) noexcept;

struct CacheState {
  size_t limit;
  size_t held;
};

LANEWISE_INTERNAL CacheState cache_state();

}  // namespace lanewise
