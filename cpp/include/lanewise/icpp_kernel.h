#pragma once

#include <cstddef>
#include <vector>

#include "lanewise/cpu_info.h"
#include "lanewise/export.h"
#include "lanewise/ikernel.h"
#include "lanewise/tensor_pack.h"
#include "lanewise/window.h"

namespace lanewise {

enum class MemoryLifetime {
  Temporary,   ///< Holds nothing between runs.
  Persistent,  ///< Filled by ICPPKernel::prepare, and read by every run.
};

/// Scratch memory that a kernel asks for: a tensor of at least `size` bytes in `slot` of the pack.
struct MemoryInfo {
  int slot;
  MemoryLifetime lifetime;
  size_t size;
};

using MemoryRequirements = std::vector<MemoryInfo>;

/// A kernel that runs on the CPU. Once configured, many threads may run it at once.
///
/// Override `run_op` if tensors come in a pack, or `run` if the kernel holds its own. The one that
/// is not overridden throws Error.
class LANEWISE_API ICPPKernel : public IKernel {
 public:
  static constexpr size_t default_mws = 1;

  ICPPKernel() = default;
  ICPPKernel(const ICPPKernel&) = default;
  ICPPKernel& operator=(const ICPPKernel&) = default;
  ICPPKernel(ICPPKernel&&) noexcept = default;
  ICPPKernel& operator=(ICPPKernel&&) noexcept = default;
  ~ICPPKernel() override = default;

  virtual void run(const Window& window, const ThreadInfo& info);
  /// As `run`, for one cell of a grid. Along each of its two axes, `thread_locator` starts at the
  /// cell's position and ends at the grid's size. Calls `run` by default.
  virtual void run_nd(const Window& window, const ThreadInfo& info, const Window& thread_locator);
  virtual void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info);

  /// The fewest iterations, over all axes, that are worth a thread.
  virtual size_t get_mws(const CPUInfo& platform, size_t thread_count) const;

  /// The scratch memory to put in the pack. None by default.
  virtual MemoryRequirements workspace() const;
  /// Fills the pack's persistent scratch memory; call it once, before the first run.
  virtual void prepare(ITensorPack& tensors) const;

  virtual const char* name() const = 0;
};

}  // namespace lanewise
