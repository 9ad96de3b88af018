#pragma once

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

namespace lanewise {

/// Registers handlers to run around `fork`, on systems that have it. Any may be null.
inline void on_fork([[maybe_unused]] void (*before)(), [[maybe_unused]] void (*in_parent)(),
                    [[maybe_unused]] void (*in_child)()) {
#if __has_include(<pthread.h>)
  pthread_atfork(before, in_parent, in_child);
#endif
}

}  // namespace lanewise
