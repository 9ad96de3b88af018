#include "lanewise/scheduler.h"

#include <algorithm>
#include <atomic>

#include "core/errors.h"
#include "runtime/first_exception.h"
#include "runtime/float_control.h"
#include "runtime/window_grid.h"

namespace lanewise {
namespace {

constexpr size_t kMaxWorkers = 1024;

/// Gives each worker its own stretch of cells, which it will meet again in its caches on the next
/// call, and lets it take from the others' once that is done.
class CellQueue {
 public:
  // Left uninitialised: only `workers` counters are used.
  CellQueue(size_t cells, size_t workers) : cells_(cells), workers_(workers) {
    for (size_t owner = 0; owner < workers; ++owner) {
      next_[owner].store(first_cell(owner), std::memory_order_relaxed);
    }
  }

  template <class Run>
  void drain(size_t worker, Run run) {
    if (cells_ == workers_) return run(worker);
    for (size_t turn = 0; turn < workers_; ++turn) {
      const size_t owner = (worker + turn) % workers_;
      const size_t end = first_cell(owner + 1);
      while (next_[owner].load(std::memory_order_relaxed) < end) {
        const size_t cell = next_[owner].fetch_add(1, std::memory_order_relaxed);
        if (cell < end) run(cell);
      }
    }
  }

 private:
  size_t first_cell(size_t owner) const { return owner * cells_ / workers_; }

  size_t cells_;
  size_t workers_;
  std::atomic<uint32_t> next_[kMaxWorkers];
};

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
