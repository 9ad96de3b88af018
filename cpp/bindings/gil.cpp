#include "gil.h"

#include "runtime/threads/scheduler_splitter.h"

namespace lanewise::python {

void run_without_gil(const CpuKernel& kernel, std::byte* const* origins) {
  const SchedulerSplitter splitter(default_scheduler());
  without_gil([&] { kernel.run_unchecked({origins, splitter.if_worth(kernel.cost())}); });
}

}  // namespace lanewise::python
