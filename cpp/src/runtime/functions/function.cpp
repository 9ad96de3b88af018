#include "lanewise/function.h"

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "lanewise/tensor.h"
#include "runtime/memory/workspace.h"
#include "runtime/threads/scheduler_of.h"
#include "runtime/threads/window_grid.h"

namespace lanewise {

struct INESimpleFunctionNoBorder::BoundKernel {
  std::unique_ptr<ICPPKernel> kernel;
  ITensorPack tensors;
  std::vector<Tensor> workspace;
};

INESimpleFunctionNoBorder::INESimpleFunctionNoBorder(IRuntimeContext* ctx) : ctx_(ctx) {}
INESimpleFunctionNoBorder::INESimpleFunctionNoBorder(INESimpleFunctionNoBorder&&) noexcept =
    default;
INESimpleFunctionNoBorder& INESimpleFunctionNoBorder::operator=(
    INESimpleFunctionNoBorder&&) noexcept = default;
INESimpleFunctionNoBorder::~INESimpleFunctionNoBorder() = default;

void INESimpleFunctionNoBorder::bind(std::unique_ptr<ICPPKernel> kernel, const ITensorPack& tensors,
                                     const IScheduler::Hints& hints) {
  if (!kernel) throw Error(invalid_value("IFunction", "expected a kernel, got null"));
  kernel->window();  // Throws unless it is configured.
  kernel_ = std::make_unique<BoundKernel>(BoundKernel{std::move(kernel), tensors, {}});
  hints_ = hints;
  is_prepared_ = false;
}

INESimpleFunctionNoBorder::BoundKernel& INESimpleFunctionNoBorder::bound_kernel() const {
  if (!kernel_) throw Error(runtime_error("IFunction", "expected a configured function"));
  return *kernel_;
}

void INESimpleFunctionNoBorder::prepare() {
  auto& [kernel, tensors, workspace] = bound_kernel();
  if (is_prepared_) return;
  if (!ThreadScratch::reserve()) throw std::bad_alloc();
  workspace = add_workspace(*kernel, tensors);
  kernel->prepare(tensors);
  IScheduler& scheduler = scheduler_of(ctx_);
  if (&scheduler == &default_scheduler()) {
    const size_t threads = scheduler.num_threads();
    const size_t cells = WindowGrid(*kernel, kernel->window(), hints_, threads).cell_count();
    scheduler.parallel_for(std::min(cells, threads), [](size_t /*worker*/) {});
  }
  is_prepared_ = true;
}

void INESimpleFunctionNoBorder::run() {
  BoundKernel& bound = bound_kernel();
  if (!is_prepared_) {
    prepare();
    INESimpleFunctionNoBorder::prepare();  // In case a subclass's own did not call it.
  }
  scheduler_of(ctx_).schedule_op(bound.kernel.get(), hints_, bound.kernel->window(), bound.tensors);
}

}  // namespace lanewise
