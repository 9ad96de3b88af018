#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "core/platform/pinned_isa.h"
#include "eager/kernel_cache.h"
#include "gil.h"
#include "runtime/threads/scheduler_splitter.h"

namespace lanewise::python {

/// Makes the outputs that have no array, and runs the kernel.
template <size_t kCount>
[[gnu::always_inline]] inline void run_configured(const CpuKernel& kernel,
                                                  ArrayTensor* const (&tensors)[kCount],
                                                  py::handle dtype) {
  std::byte* origins[kCount];
  size_t count = 0;
  for (ArrayTensor* tensor : tensors) {
    if (tensor == nullptr) continue;
    if (!tensor->has_memory()) {
      const TensorInfo& info = kernel.operands()[count].info;
      tensor->allocate(info, dtype ? dtype : dtype_for(info.data_type()));
    }
    origins[count++] = tensor->origin();
  }
  // Brief work takes about as long as handing the GIL over and back.
  if (kernel.cost().is_brief()) return kernel.run_unchecked({origins});
  const SchedulerSplitter splitter(default_scheduler());
  without_gil([&] { kernel.run_unchecked({origins, splitter.if_worth(kernel.cost())}); });
}

/// How an eager function ends. `tensors` are a Kernel's operands, in its order, and null for one
/// that is absent. Inputs must have been protected from the outputs.
///
/// `configure(kernel)` is called unless a kernel is cached, so what it does must follow from the
/// tensors' infos and from `key`, which has the options. An output that has no array gets one of
/// `dtype`, or if that is null of the type that the kernel gives it.
template <class Kernel, size_t kCount, class Configure>
void run_kernel(KernelKey& key, ArrayTensor* const (&tensors)[kCount], py::handle dtype,
                Configure configure) {
  static char this_caller;
  const Isa isa = get_isa();
  key.add(&this_caller, isa);
  for (const ArrayTensor* tensor : tensors)
    tensor != nullptr ? key.add_tensor(*tensor->info()) : key.add(-1);
  CachedKernel cached(key);
  if (cached.get() == nullptr) {
    const PinnedIsa pinned(isa);
    auto made = std::make_unique<Kernel>();
    configure(*made);
    cached.set(std::move(made), true);
  }

  run_configured(*cached.get(), tensors, dtype);
}

}  // namespace lanewise::python
