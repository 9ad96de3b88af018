#pragma once

#include "lanewise/export.h"
#include "lanewise/tensor_shape.h"
#include "lanewise/window.h"

namespace lanewise {

/// What every kernel has: a window over its output, and the rules for splitting it.
class LANEWISE_API IKernel {
 public:
  IKernel();
  virtual ~IKernel() = default;

  /// Whether parts of the window may run separately. True by default.
  virtual bool is_parallelisable() const { return true; }
  /// How far the kernel reads around each element. None by default.
  virtual BorderSize border_size() const { return {}; }

  /// The largest window that the kernel runs on. Throws Error before it is configured.
  const Window& window() const;
  bool is_window_configured() const { return is_configured_; }

  /// How far in memory one index along each axis moves. The scheduler splits the widest axes
  /// first, so that threads work on separate stretches. Empty means C order.
  const Strides& axis_spacing() const { return axis_spacing_; }

  /// Throws Error unless `window` lies inside window(), and equals it if the kernel is not
  /// parallelisable.
  void check_window(const Window& window) const;

 protected:
  IKernel(const IKernel&) = default;
  IKernel& operator=(const IKernel&) = default;
  /// A kernel that has been moved from is not configured.
  IKernel(IKernel&& other) noexcept;
  IKernel& operator=(IKernel&& other) noexcept;

  /// Sets window() and axis_spacing().
  void configure(const Window& window, const Strides& axis_spacing = {});

 private:
  Window window_;
  Strides axis_spacing_;
  bool is_configured_ = false;
};

}  // namespace lanewise
