#include "runtime/threads/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <exception>
#include <thread>

#include "core/platform/affinity.h"
#include "core/platform/thread_scratch.h"
#include "runtime/threads/first_exception.h"
#include "runtime/threads/signals.h"

namespace lanewise {
namespace {

// Long enough to span the Python code between two calls, and a few times the cost of waking a
// thread; short enough that an idle pool leaves the cores to others.
constexpr std::chrono::microseconds kSpinTime{200};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/// In a library that is loaded at run time, a thread's first exception allocates its thread-local
/// data, and glibc ends the process if that fails. So a worker does it early, while it can.
bool prepare_to_throw() {
  // NOLINTBEGIN(*-no-malloc): `new` would throw, even in its nothrow form.
  void* volatile probe = std::malloc(sizeof(std::max_align_t));
  if (probe == nullptr) return false;
  std::free(probe);
  // NOLINTEND(*-no-malloc)
  [[maybe_unused]] const volatile int pending = std::uncaught_exceptions();
  return true;
}

}  // namespace

template <class Condition>
void ThreadPool::Waiter::wait_until(Condition condition) {
  constexpr int kSpinsPerYield = 256;
  if (condition()) return;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int spin = 0; spin < kSpinsPerYield; ++spin) {
      if (condition()) return;
      relax();
    }
    // The thread that we wait for may need this very core.
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);

  std::unique_lock lock(mutex_);
  is_asleep_ = true;
  signal_.wait(lock, condition);
  is_asleep_ = false;
}

bool ThreadPool::Waiter::wake() {
  if (!is_asleep_) return false;
  // Once we have held the mutex, the sleeper has either seen the condition or begun to wait.
  {
    const std::lock_guard lock(mutex_);
  }
  signal_.notify_one();
  return true;
}

/// Share s is the indices s, s + shares, and so on.
class ThreadPool::Job {
 public:
  Job(size_t count, size_t shares, const Task& task)
      : count_(count), shares_(shares), task_(task) {}

  void run_share(size_t share) noexcept {
    failure_.guard([&] {
      for (size_t index = share; index < count_; index += shares_) task_(index);
    });
  }

  void rethrow() const { failure_.rethrow(); }

 private:
  size_t count_;
  size_t shares_;
  const Task& task_;
  FirstException failure_;
};

void ThreadPool::run(size_t count, size_t threads, const Task& task) {
  threads = std::min(threads, count);
  if (threads <= 1 || is_busy_.exchange(true, std::memory_order_acquire)) {
    for (size_t index = 0; index < count; ++index) task(index);
    return;
  }
  start_workers(threads - 1);
  const size_t helpers = std::min(threads - 1, workers_.size());
  Job job(count, helpers + 1, task);
  unfinished_ = helpers;
  for (size_t i = 0; i < helpers; ++i) {
    workers_[i]->task_address.store(reinterpret_cast<uintptr_t>(&task), std::memory_order_relaxed);
    workers_[i]->offer = &job;
    if (workers_[i]->waiter.wake()) workers_[i]->prompted = std::chrono::steady_clock::now();
  }

  job.run_share(0);
  // Never wait for a worker that has yet to wake.
  for (size_t i = 0; i < helpers; ++i) {
    if (workers_[i]->offer.exchange(nullptr) == nullptr) continue;
    move_if_late(i);
    job.run_share(i + 1);
    --unfinished_;
  }
  caller_.wait_until([this] { return unfinished_ == 0; });
  is_busy_.store(false, std::memory_order_release);
  job.rethrow();
}

void ThreadPool::start_workers(size_t count) {
  if (workers_.size() >= count || count == refused_count_) return;
  // Under a cap on memory, their stacks would leave no room for the caller's own scratch.
  if (!ThreadScratch::reserve()) return;
  [[maybe_unused]] const ScopedBlockedSignals blocked;
  try {
    const Affinity affinity;
    workers_.reserve(count);
    while (workers_.size() < count) {
      auto worker = std::make_unique<Worker>();
      std::thread thread(
          [this, self = worker.get(), share = workers_.size() + 1] { serve(*self, share); });
      affinity.apply_to(thread);
      worker->thread = thread.native_handle();
      thread.detach();
      workers_.push_back(std::move(worker));
    }
  } catch (const std::exception&) {
    refused_count_ = count;  // Carry on with the threads that there are.
  }
}

/// Linux may queue a woken worker behind its caller while another core idles, and leave it there
/// for many milliseconds.
void ThreadPool::move_if_late(size_t index) {
  Worker& worker = *workers_[index];
  const auto now = std::chrono::steady_clock::now();
  // A move takes three system calls, so the worker first gets time to arrive by itself.
  if (now - worker.prompted < kSpinTime) return;
  worker.prompted = now;
  move_off_this_core(worker.thread, index + 1);
}

void ThreadPool::serve(Worker& worker, size_t share) {
  const auto has_offer = [&worker] { return worker.offer != nullptr; };
  // Until then, the caller takes each offer back.
  while (!prepare_to_throw() || !ThreadScratch::reserve()) {
    std::this_thread::sleep_for(kSpinTime);
    worker.waiter.wait_until(has_offer);
  }
  for (;;) {
    worker.waiter.wait_until(has_offer);
    // These cache lines then travel together. A task's own state often follows it.
    __builtin_prefetch(worker.offer.load(std::memory_order_relaxed));
    const uintptr_t task = worker.task_address.load(std::memory_order_relaxed);
    for (const uintptr_t line : {task, task + 64})
      __builtin_prefetch(reinterpret_cast<const void*>(line));  // NOLINT(*-int-to-ptr)
    if (Job* job = worker.offer.exchange(nullptr)) {
      job->run_share(share);
      if (--unfinished_ == 0) caller_.wake();
    }
  }
}

}  // namespace lanewise
