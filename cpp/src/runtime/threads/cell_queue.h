#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace lanewise {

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

}  // namespace lanewise
