#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/block_sizes.h"
#include "kernels/common/cpu_kernel.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

/// A box of some shape.
struct Box {
  Coordinates start;
  TensorShape shape;
};

/// The first position of a window.
inline Coordinates corner_of(const Window& window) {
  Coordinates corner;
  for (size_t axis = 0; axis < window.num_dimensions(); ++axis)
    corner.push_back(window[axis].start());
  return corner;
}

/// Whether threads that take equal numbers of tasks have about equal work.
constexpr bool divides_evenly(int64_t tasks, int64_t threads) {
  return tasks % threads == 0 || tasks >= 8 * threads;
}

/// A shape that is cut into boxes, of which the last along each axis may be shorter.
struct BoxGrid {
  explicit BoxGrid(const TensorShape& all) : whole(all), box(all) {}

  /// Halves the box along an axis until `fits()`, or until it would be shorter than `least`.
  template <class Fits>
  void shrink(size_t axis, int64_t least, Fits fits) {
    while (box[axis] >= 2 * least && !fits()) box[axis] = round_up(divide_up(box[axis], 2), least);
  }

  int64_t count() const {
    int64_t boxes = 1;
    for (size_t axis = 0; axis < box.size(); ++axis) boxes *= divide_up(whole[axis], box[axis]);
    return boxes;
  }

  bool is_even_for(int64_t threads) const { return divides_evenly(count(), threads); }

  /// They are numbered in C order.
  Box operator[](int64_t index) const {
    Box found{box, box};
    for (size_t axis = box.size(); axis-- > 0;) {
      found.start[axis] = 0;
      if (box[axis] == whole[axis]) continue;
      const int64_t along = divide_up(whole[axis], box[axis]);
      found.start[axis] = index % along * box[axis];
      found.shape[axis] = std::min(box[axis], whole[axis] - found.start[axis]);
      index /= along;
    }
    return found;
  }

  TensorShape whole;
  TensorShape box;
};

/// How many threads may share some work.
inline int64_t threads_for(const KernelCall& call, const Cost& cost) {
  if (call.splitter == nullptr) return 1;
  const auto most = static_cast<double>(call.splitter->thread_count());
  return static_cast<int64_t>(std::clamp(cost.time() / Cost::kWorthAThread, 1.0, most));
}

/// Calls `run(begin, end)` on ranges of tasks, which together have this cost.
template <class Run>
void share_tasks(const KernelCall& call, const Cost& cost, int64_t count, const Run& run) {
  if (call.splitter == nullptr) return run(0, count);
  call.splitter->split(Window::of({count}), {}, cost.least_of(count),
                       [&run](const Window& part) { run(part[0].start(), part[0].end()); });
}

}  // namespace lanewise
