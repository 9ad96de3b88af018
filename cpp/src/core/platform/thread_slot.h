#pragma once

#include <atomic>
#include <memory>

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

namespace lanewise {

/// A pointer for each thread, which starts as null. `Owner::release` takes what is left in it when
/// its thread ends.
///
/// Not `thread_local`: in a library that is loaded at run time, its first use on a thread
/// allocates, and glibc ends the process if that fails.
template <class Owner>
class ThreadSlot {
#if __has_include(<pthread.h>)
 public:
  static void* get() {
    const pthread_key_t known = key_plus_one_.load(std::memory_order_acquire);
    return known != 0 ? pthread_getspecific(known - 1) : nullptr;
  }

  /// False if the system has no room for it.
  static bool set(void* value) {
    if (key_plus_one_ == 0) {
      pthread_key_t key{};
      if (pthread_key_create(&key, Owner::release) != 0) return false;
      pthread_key_t none = 0;
      if (!key_plus_one_.compare_exchange_strong(none, key + 1)) pthread_key_delete(key);
    }
    return pthread_setspecific(key_plus_one_ - 1, value) == 0;
  }

 private:
  static inline std::atomic<pthread_key_t> key_plus_one_{0};
#else
 public:
  static void* get() { return value_.get(); }

  static bool set(void* value) {
    value_.release();
    value_.reset(value);
    return true;
  }

 private:
  static inline thread_local std::unique_ptr<void, void (*)(void*)> value_{nullptr, Owner::release};
#endif
};

}  // namespace lanewise
