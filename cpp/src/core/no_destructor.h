#pragma once

#include <atomic>
#include <memory>

namespace lanewise {

/// The process's one T, made on first use. It is never destroyed, since other threads may still
/// need it while the process exits.
///
/// Use a static one of these in place of a static T, whose initialisation holds a lock: the child
/// of a `fork` at that moment would wait for it for ever.
template <class T>
class NoDestructor {
 public:
  /// `make` gives a T by value. Threads that race may each call it, and all get the first result.
  template <class Make>
  T& get(Make make) {
    T* const known = value_.load(std::memory_order_acquire);
    return known != nullptr ? *known : publish(make);
  }

  /// Null before the first use.
  T* if_made() const noexcept { return value_; }

  /// Abandons the T, so that the next use makes another.
  void forget() noexcept { value_ = nullptr; }

 private:
  template <class Make>
  [[gnu::cold, gnu::noinline]] T& publish(Make make) {
    std::unique_ptr<T> made(new T(make()));  // Unlike make_unique, this needs no move.
    T* first = nullptr;
    return value_.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
  }

  std::atomic<T*> value_{nullptr};
};

}  // namespace lanewise
