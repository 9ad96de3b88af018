#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "graph/ir/schedule.h"

namespace lanewise::graph {

/// A step, configured for tiles of one shape. Immutable.
class Task {
 public:
  virtual ~Task() = default;

  /// `origins` has the address of the tile's first element in each of the step's accesses.
  /// `upcoming` is where the first of several steps will read the next tile from, or null: a task
  /// that leaves memory idle may fetch that.
  virtual void run(std::byte* const* origins, const std::byte* upcoming) const = 0;
  /// The micro-kernels that it calls.
  virtual std::string describe() const = 0;
};

/// For a step that is tiled. `streamed_bytes` has, for each access, the size of its buffer if that
/// need not stay in the caches, and else 0.
std::unique_ptr<const Task> make_task(const Step& step, const TensorShape& tile,
                                      const std::vector<size_t>& streamed_bytes);

/// The time that a tiled step takes, as the bytes that could be streamed meanwhile.
double cost_of(const Step& step);

}  // namespace lanewise::graph
