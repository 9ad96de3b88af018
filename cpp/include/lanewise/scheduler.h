#pragma once

#include <cstddef>
#include <functional>

#include "lanewise/export.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/tensor_pack.h"
#include "lanewise/tensor_shape.h"
#include "lanewise/window.h"

namespace lanewise {

/// Splits a kernel's window and runs the parts on threads.
///
/// To run Lanewise on your own threads, implement the two virtual functions.
class LANEWISE_API IScheduler {
 public:
  /// Which axes to split.
  class Hints {
   public:
    /// Those that split evenly, outermost in memory first.
    Hints() = default;
    /// This one alone.
    explicit Hints(size_t axis) : axes_{axis} {}
    /// These two, into a grid; `schedule` then calls the kernel's `run_nd`.
    Hints(size_t first_axis, size_t second_axis) : axes_{first_axis, second_axis} {}

    const PerAxis<size_t>& split_axes() const { return axes_; }

   private:
    PerAxis<size_t> axes_;
  };

  virtual ~IScheduler() = default;

  virtual unsigned num_threads() const = 0;
  /// Calls `task` once with each index below `count`, in any order and on any threads, and returns
  /// when all have. Lanewise's own tasks neither throw nor wait for one another.
  virtual void parallel_for(size_t count, const std::function<void(size_t)>& task) = 0;

  /// Runs the whole window of a kernel that holds its own tensors.
  /// The first exception from any thread is rethrown once all have stopped.
  void schedule(ICPPKernel* kernel, const Hints& hints);
  /// Runs `window` of a kernel on the tensors in a pack.
  void schedule_op(ICPPKernel* kernel, const Hints& hints, const Window& window,
                   ITensorPack& tensors);
};

/// What a host program gives to functions, in place of the process's defaults.
class LANEWISE_API IRuntimeContext {
 public:
  virtual ~IRuntimeContext() = default;

  /// Null means the default scheduler.
  virtual IScheduler* scheduler() = 0;
};

/// The process's thread pool. It starts its threads when they are first needed.
LANEWISE_API IScheduler& default_scheduler();

/// Sizes that pool, from 1 to 1024 threads, the caller included. The default is
/// LANEWISE_NUM_THREADS, else OMP_NUM_THREADS, else CPUInfo::get_cpu_num().
LANEWISE_API void set_num_threads(int count);
LANEWISE_API int get_num_threads();

}  // namespace lanewise
