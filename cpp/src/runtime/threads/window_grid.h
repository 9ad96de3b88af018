#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/icpp_kernel.h"
#include "lanewise/scheduler.h"

namespace lanewise {

/// A window cut into cells for threads, none of fewer than `least_iterations`.
class WindowGrid {
 public:
  /// Throws Error for hints that name an axis twice, or one that the window lacks.
  WindowGrid(const Window& window, const Strides& spacing, size_t least_iterations,
             const IScheduler::Hints& hints, size_t threads);
  WindowGrid(const ICPPKernel& kernel, const Window& window, const IScheduler::Hints& hints,
             size_t threads);

  size_t cell_count() const { return cell_count_; }
  /// Asks for what `cell` reads all at once, since another thread has just written it.
  void prefetch() const {
    __builtin_prefetch(&window_);
    __builtin_prefetch(reinterpret_cast<const char*>(&window_) + 64);
    __builtin_prefetch(&cuts_);
  }
  /// Cells are numbered in memory order.
  Window cell(size_t index) const;
  /// For each axis that was considered, a cell's position as start and the grid's size as end.
  Window locator(size_t index) const;

 private:
  struct Cut {
    size_t axis;
    int64_t iterations;
    int64_t parts;
  };

  void cut_evenly(int64_t cells, int64_t each);
  void cut_squarely(int64_t cells);
  int64_t smallest_cell() const;
  static int64_t boundary(const Cut& cut, int64_t part);

  Window window_;
  PerAxis<Cut> cuts_;  // Outermost in memory first.
  size_t cell_count_ = 1;
};

}  // namespace lanewise
