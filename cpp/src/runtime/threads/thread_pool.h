#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace lanewise {

/// Worker threads that help one caller at a time. They live as long as the process, so a pool is
/// never destroyed.
class ThreadPool {
 public:
  using Task = std::function<void(size_t)>;

  /// Calls `task` with each index below `count`, on the caller and up to `threads - 1` workers.
  /// A nested or contended call runs on the caller alone. Rethrows the first exception.
  void run(size_t count, size_t threads, const Task& task);

 private:
  /// Lets one thread wait for a condition on atomics: spinning at first, then asleep.
  class Waiter {
   public:
    template <class Condition>
    void wait_until(Condition condition);
    /// Call after making the condition true. Tells whether the thread was asleep.
    bool wake();

   private:
    std::atomic<bool> is_asleep_{false};
    std::mutex mutex_;
    std::condition_variable signal_;
  };

  class Job;

  struct alignas(64) Worker {
    /// A job on offer. Whoever swaps it for null, the worker or the caller, does this share.
    std::atomic<Job*> offer{nullptr};
    std::atomic<uintptr_t> task_address{0};  ///< Only to be prefetched.
    Waiter waiter;
    std::thread::native_handle_type thread{};
    /// When it was last woken or moved.
    std::chrono::steady_clock::time_point prompted;
  };

  void start_workers(size_t count);
  void move_if_late(size_t index);
  [[noreturn]] void serve(Worker& worker, size_t share);

  std::atomic<bool> is_busy_{false};
  std::vector<std::unique_ptr<Worker>> workers_;
  /// The size at which starting a thread last failed, so that not every call tries again.
  size_t refused_count_ = 0;
  alignas(64) std::atomic<size_t> unfinished_{0};
  Waiter caller_;
};

}  // namespace lanewise
