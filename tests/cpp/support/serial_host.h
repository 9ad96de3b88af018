#pragma once

#include "lanewise/scheduler.h"

namespace lanewise::test {

/// Runs its tasks on the calling thread, last first, and counts them.
class SerialHost : public IScheduler, public IRuntimeContext {
 public:
  explicit SerialHost(unsigned threads) : threads_(threads) {}

  IScheduler* scheduler() override { return this; }
  unsigned num_threads() const override { return threads_; }
  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    tasks += count;
    while (count > 0) task(--count);
  }

  size_t tasks = 0;

 private:
  unsigned threads_;
};

}  // namespace lanewise::test
