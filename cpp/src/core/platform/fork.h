#pragma once

// Define these at namespace scope. Handlers that were registered on first use could miss a `fork`
// in the middle of that use.

#include <mutex>

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

namespace lanewise {

/// Registers handlers to run around `fork`, on systems that have it. Any may be null.
struct ForkHandlers {
  ForkHandlers([[maybe_unused]] void (*before)(), [[maybe_unused]] void (*in_parent)(),
               [[maybe_unused]] void (*in_child)()) noexcept {
#if __has_include(<pthread.h>)
    pthread_atfork(before, in_parent, in_child);
#endif
  }
};

/// Makes `fork` wait for a mutex, so that the child finds it free and what it guards whole.
template <std::mutex& kMutex>
struct HeldAcrossFork : ForkHandlers {
  HeldAcrossFork() noexcept : ForkHandlers(lock, unlock, unlock) {}

  static void lock() { kMutex.lock(); }
  static void unlock() { kMutex.unlock(); }
};

}  // namespace lanewise
