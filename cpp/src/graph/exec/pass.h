#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/exec/plan.h"
#include "graph/schedule/tiling.h"

namespace lanewise::graph {

/// What an elementwise kernel holds, with its loop. Other kernels are smaller, and fewer.
inline constexpr size_t kKernelBytes = size_t{14} * 1024;

/// What one run of a plan works with.
struct Run {
  std::byte* const* tensors;
  std::byte* workspace;
  IScheduler& scheduler;
};

/// Where element (0, ..., 0) of a buffer lies during a run.
struct Location {
  enum class Space : uint8_t {
    kTensor,
    kConstant,
    kWorkspace,
    kTile,  ///< Each thread has memory for one tile of it.
  };

  std::byte* address(const Run& run, std::byte* tile_memory) const {
    if (space == Space::kTensor) return run.tensors[index];
    if (space == Space::kConstant) return constant;
    return (space == Space::kWorkspace ? run.workspace : tile_memory) + index;
  }

  Space space = Space::kWorkspace;
  /// The tensor's number, or an offset in bytes.
  size_t index = 0;
  std::byte* constant = nullptr;
};

/// One pass over memory, which ends before the next begins. Immutable.
class Pass {
 public:
  virtual ~Pass() = default;

  virtual void run(const Run& run) const = 0;
  /// How it is cut up, and then what each of its steps calls.
  virtual std::vector<std::string> describe() const = 0;
  virtual Cost cost() const = 0;
  /// Roughly what it holds.
  virtual size_t memory_bytes() const = 0;
};

/// Gives a place to the buffers in `Space::kTile` itself. `locations` has one for each buffer.
std::unique_ptr<const Pass> make_tiled_pass(const Schedule& schedule, const Tiling& tiling,
                                            const std::vector<Location>& locations);
std::unique_ptr<const Pass> make_call_pass(const Schedule& schedule, const Step& step,
                                           const std::vector<Location>& locations);

}  // namespace lanewise::graph
