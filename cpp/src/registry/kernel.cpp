#include "lanewise/kernel.h"

#include "core/errors.h"
#include "lanewise/kernel_interface.h"
#include "runtime/threads/scheduler_of.h"

namespace lanewise {

IScheduler& Kernel::scheduler() const { return scheduler_of(context_); }

Status KernelInterface::Infer(std::vector<TensorDesc>* /*inputs*/,
                              std::vector<TensorDesc>* /*outputs*/, const Primitive* primitive) {
  return runtime_error(primitive != nullptr ? primitive->name() : "KernelInterface",
                       "expected a KernelInterface that overrides Infer");
}

Status KernelInterface::Infer(std::vector<TensorDesc>* inputs, std::vector<TensorDesc>* outputs,
                              const Primitive* primitive, const Kernel* /*kernel*/) {
  return Infer(inputs, outputs, primitive);
}

}  // namespace lanewise
