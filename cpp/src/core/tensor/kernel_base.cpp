#include <utility>

#include "core/errors.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/ikernel.h"

namespace lanewise {

// Defined here so that value-initialising a kernel does not zero every unused axis.
IKernel::IKernel() = default;

IKernel::IKernel(IKernel&& other) noexcept { *this = std::move(other); }

IKernel& IKernel::operator=(IKernel&& other) noexcept {
  window_ = other.window_;
  axis_spacing_ = other.axis_spacing_;
  is_configured_ = std::exchange(other.is_configured_, false);
  return *this;
}

const Window& IKernel::window() const {
  if (!is_configured_) throw Error(runtime_error("IKernel", "expected a configured kernel"));
  return window_;
}

void IKernel::configure(const Window& window, const Strides& axis_spacing) {
  if (!axis_spacing.empty() && axis_spacing.size() != window.num_dimensions()) {
    throw Error(invalid_value("IKernel", "expected a spacing for each axis of window ", window,
                              ", got ", axis_spacing));
  }
  window_ = window;
  axis_spacing_ = axis_spacing;
  is_configured_ = true;
}

void IKernel::check_window(const Window& window) const {
  if (!this->window().contains(window)) {
    throw Error(invalid_value("IKernel", "expected a window inside ", window_, ", got ", window));
  }
  if (!is_parallelisable() && window != window_) {
    throw Error(invalid_value("IKernel", "expected the whole window ", window_,
                              " of a kernel that is not parallelisable, got ", window));
  }
}

void ICPPKernel::run(const Window& /*window*/, const ThreadInfo& /*info*/) {
  throw Error(runtime_error(name(), "this kernel holds no tensors: call run_op with a pack"));
}

void ICPPKernel::run_nd(const Window& window, const ThreadInfo& info,
                        const Window& /*thread_locator*/) {
  run(window, info);
}

void ICPPKernel::run_op(ITensorPack& /*tensors*/, const Window& /*window*/,
                        const ThreadInfo& /*info*/) {
  throw Error(runtime_error(name(), "this kernel takes no pack: call run"));
}

size_t ICPPKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return default_mws;
}

MemoryRequirements ICPPKernel::workspace() const { return {}; }

void ICPPKernel::prepare(ITensorPack& /*tensors*/) const {
  for (const MemoryInfo& memory : workspace()) {
    if (memory.lifetime == MemoryLifetime::Persistent) {
      throw Error(runtime_error(name(), "a kernel with persistent memory must override prepare"));
    }
  }
}

}  // namespace lanewise
