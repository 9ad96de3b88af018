#include "gil.h"

#include "lanewise/scheduler.h"

namespace lanewise::python {

void run_kernel(ICPPKernel& kernel, ITensorPack& pack) {
  const Window& window = kernel.window();
  const ThreadInfo caller;
  // Work too small to split takes about as long as handing the GIL over and back.
  if (static_cast<size_t>(window.num_iterations_total()) / 2 <
      kernel.get_mws(*caller.cpu_info, 1)) {
    return kernel.run_op(pack, window, caller);
  }
  without_gil([&] { default_scheduler().schedule_op(&kernel, {}, window, pack); });
}

}  // namespace lanewise::python
