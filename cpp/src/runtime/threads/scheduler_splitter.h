#pragma once

#include "core/internal.h"
#include "lanewise/detail/cpu_kernel.h"
#include "lanewise/scheduler.h"

namespace lanewise {

/// Shares the loops of a CpuKernel among a scheduler's threads.
class LANEWISE_INTERNAL SchedulerSplitter final : public detail::WindowSplitter {
 public:
  explicit SchedulerSplitter(IScheduler& scheduler);

  /// Itself, or null if work of this cost is better left to the calling thread.
  const WindowSplitter* if_worth(const detail::Cost& cost) const {
    return threads_ > 1 && !cost.is_brief() ? this : nullptr;
  }

  size_t thread_count() const override { return threads_; }
  void split(const Window& window, const Strides& spacing, size_t least,
             detail::WindowTask run) const override;

 private:
  IScheduler& scheduler_;
  size_t threads_;
};

}  // namespace lanewise
