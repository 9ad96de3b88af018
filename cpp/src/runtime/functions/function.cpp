#include "lanewise/function.h"

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "lanewise/tensor.h"
#include "runtime/threads/scheduler_of.h"
#include "runtime/threads/window_grid.h"

namespace lanewise {

/// A kernel with its pack and scratch memory: to a scheduler, one that holds its own tensors.
class INESimpleFunctionNoBorder::BoundKernel final : public ICPPKernel {
 public:
  BoundKernel(std::unique_ptr<ICPPKernel> kernel, const ITensorPack& tensors)
      : kernel_(std::move(kernel)), tensors_(tensors) {
    configure(kernel_->window(), kernel_->axis_spacing());
  }

  void prepare_scratch() {
    const MemoryRequirements requirements = kernel_->workspace();
    scratch_ = std::vector<Tensor>(requirements.size());
    for (size_t i = 0; i < requirements.size(); ++i) {
      scratch_[i].info()->init({static_cast<int64_t>(requirements[i].size)}, DataType::U8);
      scratch_[i].allocate();
      tensors_.add_tensor(requirements[i].slot, &scratch_[i]);
    }
    kernel_->prepare(tensors_);
  }

  void run(const Window& window, const ThreadInfo& info) override {
    kernel_->run_op(tensors_, window, info);
  }
  bool is_parallelisable() const override { return kernel_->is_parallelisable(); }
  BorderSize border_size() const override { return kernel_->border_size(); }
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override {
    return kernel_->get_mws(platform, thread_count);
  }
  const char* name() const override { return kernel_->name(); }

 private:
  std::unique_ptr<ICPPKernel> kernel_;
  ITensorPack tensors_;
  std::vector<Tensor> scratch_;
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
  kernel_ = std::make_unique<BoundKernel>(std::move(kernel), tensors);
  hints_ = hints;
  is_prepared_ = false;
}

INESimpleFunctionNoBorder::BoundKernel& INESimpleFunctionNoBorder::bound_kernel() const {
  if (!kernel_) throw Error(runtime_error("IFunction", "expected a configured function"));
  return *kernel_;
}

void INESimpleFunctionNoBorder::prepare() {
  BoundKernel& kernel = bound_kernel();
  if (is_prepared_) return;
  if (!ThreadScratch::reserve()) throw std::bad_alloc();
  kernel.prepare_scratch();
  IScheduler& scheduler = scheduler_of(ctx_);
  if (&scheduler == &default_scheduler()) {
    const size_t threads = scheduler.num_threads();
    const size_t cells = WindowGrid(kernel, kernel.window(), hints_, threads).cell_count();
    scheduler.parallel_for(std::min(cells, threads), [](size_t /*worker*/) {});
  }
  is_prepared_ = true;
}

void INESimpleFunctionNoBorder::run() {
  BoundKernel& kernel = bound_kernel();
  if (!is_prepared_) {
    prepare();
    INESimpleFunctionNoBorder::prepare();  // In case a subclass's own did not call it.
  }
  scheduler_of(ctx_).schedule(&kernel, hints_);
}

}  // namespace lanewise
