#include "gil.h"

#include "lanewise/scheduler.h"

namespace lanewise::python {

void run_kernel(ICPPKernel& kernel, ITensorPack& pack, int64_t elements_read) {
  constexpr int64_t kBriefRead = 1 << 16;
  const Window& window = kernel.window();
  const ThreadInfo caller;
  // Work too small to split takes about as long as handing the GIL over and back.
  if (static_cast<size_t>(window.num_iterations_total()) / 2 <
          kernel.get_mws(*caller.cpu_info, 1) &&
      elements_read < kBriefRead) {
    return kernel.run_op(pack, window, caller);
  }
  without_gil([&] { default_scheduler().schedule_op(&kernel, {}, window, pack); });
}

}  // namespace lanewise::python
