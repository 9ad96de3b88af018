#include "lanewise/scheduler.h"

#include <algorithm>

#include "core/errors.h"
#include "runtime/threads/cell_queue.h"
#include "runtime/threads/first_exception.h"
#include "runtime/threads/float_control.h"
#include "runtime/threads/scheduler_splitter.h"
#include "runtime/threads/window_grid.h"

namespace lanewise {
namespace {

size_t threads_of(const IScheduler& scheduler) {
  return std::clamp<size_t>(scheduler.num_threads(), 1, kMaxWorkers);
}

/// The one loop that shares work among threads. Calls `run(cell, thread info)` for every cell.
template <class Run>
void run_cells(IScheduler& scheduler, size_t threads, const WindowGrid& grid, Run run) {
  if (grid.cell_count() == 1) return run(0, ThreadInfo{});
  const size_t workers = std::min(threads, grid.cell_count());
  // All in one place, since a worker waits for each cache line that leads it to another.
  struct Job {
    std::function<void(size_t)> work;
    Run run;
    size_t workers;
    FloatControl control;
    FirstException failure;
    CellQueue queue;
  };
  alignas(64) Job job{{}, run, workers, get_float_control(), {}, {grid.cell_count(), workers}};
  // A std::function holds a reference without allocating.
  job.work = [&job](size_t worker) {
    const ScopedFloatControl adopted(job.control);
    const ThreadInfo info{static_cast<int>(worker), static_cast<int>(job.workers)};
    job.queue.drain(worker, [&](size_t cell) {
      if (!job.failure.has_failed()) job.failure.guard([&] { job.run(cell, info); });
    });
  };
  scheduler.parallel_for(workers, job.work);
  job.failure.rethrow();
}

ICPPKernel& required(ICPPKernel* kernel) {
  if (kernel == nullptr) throw Error(invalid_value("schedule", "expected a kernel, got null"));
  return *kernel;
}

}  // namespace

SchedulerSplitter::SchedulerSplitter(IScheduler& scheduler)
    : scheduler_(scheduler), threads_(threads_of(scheduler)) {}

void SchedulerSplitter::split(const Window& window, const Strides& spacing, size_t least,
                              detail::WindowTask run) const {
  const WindowGrid grid(window, spacing, least, {}, threads_);
  run_cells(scheduler_, threads_, grid, [run, &grid](size_t cell, const ThreadInfo& /*info*/) {
    __builtin_prefetch(run.state());
    grid.prefetch();
    run(grid.cell(cell));
  });
}

void IScheduler::schedule(ICPPKernel* kernel, const Hints& hints) {
  const size_t threads = threads_of(*this);
  const WindowGrid grid(required(kernel), required(kernel).window(), hints, threads);
  run_cells(*this, threads, grid, [&](size_t cell, const ThreadInfo& info) {
    if (hints.split_axes().size() == 2) {
      kernel->run_nd(grid.cell(cell), info, grid.locator(cell));
    } else {
      kernel->run(grid.cell(cell), info);
    }
  });
}

void IScheduler::schedule_op(ICPPKernel* kernel, const Hints& hints, const Window& window,
                             ITensorPack& tensors) {
  // Our own kernels check their pack once, and then share each of their phases.
  const auto* own = dynamic_cast<const detail::CpuKernel*>(kernel);
  if (own != nullptr && !own->operands().empty() && hints.split_axes().empty()) {
    const SchedulerSplitter splitter(*this);
    return own->run_checked(tensors, window, splitter.if_worth(own->cost()));
  }
  required(kernel).check_window(window);
  const size_t threads = threads_of(*this);
  const WindowGrid grid(*kernel, window, hints, threads);
  run_cells(*this, threads, grid, [&](size_t cell, const ThreadInfo& info) {
    kernel->run_op(tensors, grid.cell(cell), info);
  });
}

}  // namespace lanewise
