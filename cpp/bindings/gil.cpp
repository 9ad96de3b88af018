#include "gil.h"

#include <chrono>
#include <thread>

#include "lanewise/scheduler.h"

namespace lanewise::python {
namespace {

struct SleepIfUnwound {
  SleepIfUnwound() = default;
  SleepIfUnwound(const SleepIfUnwound&) = delete;
  SleepIfUnwound& operator=(const SleepIfUnwound&) = delete;
  ~SleepIfUnwound() {
    while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
  }

  bool has_returned = false;
};

}  // namespace

void restore_gil(PyThreadState* state) {
  SleepIfUnwound guard;
  PyEval_RestoreThread(state);
  guard.has_returned = true;
}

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
