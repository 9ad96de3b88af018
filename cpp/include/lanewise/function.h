#pragma once

#include <memory>

#include "lanewise/export.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor_pack.h"

namespace lanewise {

/// An operation bound to its tensors: configure it once, then run it many times.
class LANEWISE_API IFunction {
 public:
  virtual ~IFunction() = default;

  virtual void run() = 0;
  /// One-off work, which the first `run()` does if nobody has.
  virtual void prepare() {}
};

/// A function of one kernel. After `prepare()`, `run()` allocates nothing, except that any other
/// thread of yours takes its scratch memory the first time that it runs a kernel.
class LANEWISE_API INESimpleFunctionNoBorder : public IFunction {
 public:
  /// `ctx` must outlive the function; null means the default scheduler.
  explicit INESimpleFunctionNoBorder(IRuntimeContext* ctx = nullptr);
  INESimpleFunctionNoBorder(const INESimpleFunctionNoBorder&) = delete;
  INESimpleFunctionNoBorder& operator=(const INESimpleFunctionNoBorder&) = delete;
  INESimpleFunctionNoBorder(INESimpleFunctionNoBorder&&) noexcept;
  INESimpleFunctionNoBorder& operator=(INESimpleFunctionNoBorder&&) noexcept;
  ~INESimpleFunctionNoBorder() override;

  /// Throws Error if the function is not configured, or its tensors are not allocated.
  void run() final;
  /// Allocates and fills the kernel's scratch memory, and starts the threads that it needs.
  void prepare() override;

 protected:
  /// Makes `run()` schedule a configured kernel on `tensors`, which must outlive the function.
  void bind(std::unique_ptr<ICPPKernel> kernel, const ITensorPack& tensors,
            const IScheduler::Hints& hints = {});

 private:
  struct BoundKernel;

  BoundKernel& bound_kernel() const;

  IRuntimeContext* ctx_;
  std::unique_ptr<BoundKernel> kernel_;
  IScheduler::Hints hints_;
  bool is_prepared_ = false;
};

}  // namespace lanewise
