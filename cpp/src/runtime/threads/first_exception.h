#pragma once

#include <atomic>
#include <exception>

namespace lanewise {

/// Carries the first exception of several threads back to the one that waits for them all.
class FirstException {
 public:
  template <class Work>
  void guard(Work work) noexcept {
    try {
      work();
    } catch (...) {
      if (!has_failed_.exchange(true)) exception_ = std::current_exception();
    }
  }

  bool has_failed() const { return has_failed_.load(std::memory_order_relaxed); }

  void rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  std::atomic<bool> has_failed_{false};
  std::exception_ptr exception_;
};

}  // namespace lanewise
