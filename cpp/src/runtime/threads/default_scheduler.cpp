#include <algorithm>
#include <atomic>

#include "core/errors.h"
#include "core/no_destructor.h"
#include "core/platform/environment.h"
#include "core/platform/fork.h"
#include "lanewise/scheduler.h"
#include "runtime/threads/cell_queue.h"
#include "runtime/threads/pool_share.h"
#include "runtime/threads/thread_pool.h"

namespace lanewise {
namespace {

constexpr int kMaxThreads = kMaxWorkers;

unsigned default_thread_count() {
  if (const auto count = environment_count("LANEWISE_NUM_THREADS", 1, kMaxThreads)) return *count;
  // OpenMP's variable may list a count for each level of nesting. It is not ours to refuse.
  const std::string_view levels = environment_text("OMP_NUM_THREADS").value_or("");
  const uint64_t count = parse_count(trimmed(levels.substr(0, levels.find(',')))).value_or(0);
  return std::min<uint64_t>(count > 0 ? count : CPUInfo::get().get_cpu_num(), kMaxThreads);
}

unsigned checked_threads(const char* op, int count) {
  if (count >= 1 && count <= kMaxThreads) return count;
  throw Error(invalid_value(op, "expected 1 to ", kMaxThreads, " threads, got ", count));
}

NoDestructor<ThreadPool> pool;
// A child has none of the workers, and their locks may be held: it starts a pool of its own.
const ForkHandlers kForkHandlers(nullptr, nullptr, [] { pool.forget(); });

class DefaultScheduler final : public IScheduler {
 public:
  static DefaultScheduler& get() {
    static NoDestructor<DefaultScheduler> scheduler;
    return scheduler.get([] { return DefaultScheduler(default_thread_count()); });
  }

  unsigned num_threads() const override { return threads_.load(std::memory_order_relaxed); }
  void set_num_threads(unsigned count) { threads_ = count; }

  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    pool.get([] { return ThreadPool(); }).run(count, num_threads(), task);
  }

 private:
  explicit DefaultScheduler(unsigned threads) : threads_(threads) {}

  std::atomic<unsigned> threads_;
};

}  // namespace

PoolShare::PoolShare(const char* op, int threads) : threads_(checked_threads(op, threads)) {}

void PoolShare::parallel_for(size_t count, const std::function<void(size_t)>& task) {
  pool.get([] { return ThreadPool(); }).run(count, threads_, task);
}

IScheduler& default_scheduler() { return DefaultScheduler::get(); }

void set_num_threads(int count) {
  DefaultScheduler::get().set_num_threads(checked_threads("set_num_threads", count));
}

int get_num_threads() { return static_cast<int>(DefaultScheduler::get().num_threads()); }

}  // namespace lanewise
