#pragma once

#include "runtime/threads/signals.h"

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

namespace lanewise {

/// Runs `work(argument)` on a detached thread, or returns false if none can be started. Unlike
/// std::thread, this throws nothing on the way, so it is safe where memory has run out.
inline bool start_in_background([[maybe_unused]] void* (*work)(void*),
                                [[maybe_unused]] void* argument) noexcept {
#if __has_include(<pthread.h>)
  const ScopedBlockedSignals blocked;
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, work, argument) != 0) return false;
  pthread_detach(thread);
  return true;
#else
  return false;
#endif
}

}  // namespace lanewise
