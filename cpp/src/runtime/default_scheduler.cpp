#include <algorithm>
#include <atomic>
#include <memory>

#include "core/environment.h"
#include "core/errors.h"
#include "lanewise/scheduler.h"
#include "runtime/fork.h"
#include "runtime/thread_pool.h"

namespace lanewise {
namespace {

constexpr int kMaxThreads = 1024;

unsigned default_thread_count() {
  if (const auto count = environment_count("LANEWISE_NUM_THREADS", 1, kMaxThreads)) return *count;
  // OpenMP's variable may list a count for each level of nesting. It is not ours to refuse.
  const std::string_view levels = environment_text("OMP_NUM_THREADS").value_or("");
  const uint64_t count = parse_count(levels.substr(0, levels.find(','))).value_or(0);
  return std::min<uint64_t>(count > 0 ? count : CPUInfo::get().get_cpu_num(), kMaxThreads);
}

class DefaultScheduler final : public IScheduler {
 public:
  static DefaultScheduler& get() {
    // Never destroyed: other threads may still run kernels while the process exits.
    static DefaultScheduler* const scheduler = [] {
      auto* created = new DefaultScheduler(default_thread_count());
      // A child has none of the workers, and their locks may be held: it starts a pool of its own.
      on_fork(nullptr, nullptr, [] { get().pool_ = nullptr; });
      return created;
    }();
    return *scheduler;
  }

  unsigned num_threads() const override { return threads_.load(std::memory_order_relaxed); }
  void set_num_threads(unsigned count) { threads_ = count; }

  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    pool().run(count, num_threads(), task);
  }

 private:
  explicit DefaultScheduler(unsigned threads) : threads_(threads) {}

  ThreadPool& pool() {
    ThreadPool* current = pool_;
    if (current != nullptr) return *current;
    auto fresh = std::make_unique<ThreadPool>();
    return pool_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
  }

  std::atomic<unsigned> threads_;
  std::atomic<ThreadPool*> pool_{nullptr};
};

}  // namespace

IScheduler& default_scheduler() { return DefaultScheduler::get(); }

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    throw Error(
        invalid_value("set_num_threads", "expected 1 to ", kMaxThreads, " threads, got ", count));
  }
  DefaultScheduler::get().set_num_threads(count);
}

int get_num_threads() { return static_cast<int>(DefaultScheduler::get().num_threads()); }

}  // namespace lanewise
