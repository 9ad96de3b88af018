#pragma once

#include "lanewise/scheduler.h"

namespace lanewise {

/// The process's pool, with a number of threads of its own.
class PoolShare final : public IScheduler {
 public:
  /// Throws Error, in the name of `op`, for a count that the pool does not allow.
  PoolShare(const char* op, int threads);

  unsigned num_threads() const override { return threads_; }
  void parallel_for(size_t count, const std::function<void(size_t)>& task) override;

 private:
  unsigned threads_;
};

}  // namespace lanewise
