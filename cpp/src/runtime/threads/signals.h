#pragma once

#include <csignal>
#include <initializer_list>

namespace lanewise {

/// Blocks signals in this thread for a scope, so that the threads which it starts never get them.
/// Otherwise a worker could take a signal that the host means to `sigwait` for.
class ScopedBlockedSignals {
 public:
#if __has_include(<pthread.h>)
  ScopedBlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    // These are about the thread itself: crash handlers and profilers need them.
    for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) {
      sigdelset(&blocked, own);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &saved_);
  }
  ScopedBlockedSignals(const ScopedBlockedSignals&) = delete;
  ScopedBlockedSignals& operator=(const ScopedBlockedSignals&) = delete;
  ~ScopedBlockedSignals() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
#endif
};

}  // namespace lanewise
