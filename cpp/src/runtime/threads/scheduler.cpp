#include "lanewise/scheduler.h"

#include <algorithm>

#include "core/errors.h"
#include "runtime/threads/cell_queue.h"
#include "runtime/threads/first_exception.h"
#include "runtime/threads/float_control.h"
#include "runtime/threads/window_grid.h"

namespace lanewise {
namespace {

/// Calls `run(grid, cell, thread info)` for every cell of the kernel's window.
template <class Run>
void run_cells(IScheduler& scheduler, const ICPPKernel& kernel, const Window& window,
               const IScheduler::Hints& hints, Run run) {
  kernel.check_window(window);
  const size_t threads = std::clamp<size_t>(scheduler.num_threads(), 1, kMaxWorkers);
  const WindowGrid grid(kernel, window, hints, threads);
  if (grid.cell_count() == 1) return run(grid, 0, ThreadInfo{});

  const size_t workers = std::min(threads, grid.cell_count());
  CellQueue queue(grid.cell_count(), workers);
  FirstException failure;
  const FloatControl control = get_float_control();
  const auto work = [&](size_t worker) {
    const ScopedFloatControl adopted(control);
    const ThreadInfo info{static_cast<int>(worker), static_cast<int>(workers)};
    queue.drain(worker, [&](size_t cell) {
      if (!failure.has_failed()) failure.guard([&] { run(grid, cell, info); });
    });
  };
  // A std::function holds a reference without allocating.
  scheduler.parallel_for(workers, std::cref(work));
  failure.rethrow();
}

ICPPKernel& required(ICPPKernel* kernel) {
  if (kernel == nullptr) throw Error(invalid_value("schedule", "expected a kernel, got null"));
  return *kernel;
}

}  // namespace

void IScheduler::schedule(ICPPKernel* kernel, const Hints& hints) {
  run_cells(*this, required(kernel), required(kernel).window(), hints,
            [&](const WindowGrid& grid, size_t cell, const ThreadInfo& info) {
              if (hints.split_axes().size() == 2) {
                kernel->run_nd(grid.cell(cell), info, grid.locator(cell));
              } else {
                kernel->run(grid.cell(cell), info);
              }
            });
}

void IScheduler::schedule_op(ICPPKernel* kernel, const Hints& hints, const Window& window,
                             ITensorPack& tensors) {
  run_cells(*this, required(kernel), window, hints,
            [&](const WindowGrid& grid, size_t cell, const ThreadInfo& info) {
              kernel->run_op(tensors, grid.cell(cell), info);
            });
}

}  // namespace lanewise
