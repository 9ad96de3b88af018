#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "lanewise/cpu_info.h"
#include "lanewise/detail/cost.h"
#include "lanewise/detail/inline_vector.h"
#include "lanewise/export.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/tensor_info.h"

namespace lanewise::detail {

/// A reference to something that can be called with a window, and that outlives it.
class WindowTask {
 public:
  template <class Run>
  WindowTask(const Run& run)  // NOLINT(*-explicit-constructor)
      : state_(&run), call_([](const void* state, const Window& part) {
          (*static_cast<const Run*>(state))(part);
        }) {}

  void operator()(const Window& part) const { call_(state_, part); }
  const void* state() const { return state_; }

 private:
  const void* state_;
  void (*call_)(const void*, const Window&);
};

/// Shares a loop among threads.
class WindowSplitter {
 public:
  virtual ~WindowSplitter() = default;
  virtual size_t thread_count() const = 0;
  /// Calls `run` on parts of at least `least` iterations, and returns when all have. It cuts the
  /// axes with the widest `spacing` first.
  virtual void split(const Window& window, const Strides& spacing, size_t least,
                     WindowTask run) const = 0;
};

/// One run of a CpuKernel.
struct KernelCall {
  /// Each use is a phase: all its parts end before it returns.
  template <class Run>
  void split(const Window& whole, const Strides& spacing, size_t least, const Run& run) const {
    splitter != nullptr ? splitter->split(whole, spacing, least, run) : run(whole);
  }
  bool is_as_configured() const { return window == nullptr && infos == nullptr; }

  /// The address of element (0, ..., 0) of each operand.
  std::byte* const* origins = nullptr;
  /// Null to run on the calling thread.
  const WindowSplitter* splitter = nullptr;
  /// The persistent memory that `prepare` has filled, or null.
  const std::byte* prepared = nullptr;
  /// What the caller reads next, or null. A kernel that leaves memory idle may fetch it.
  const std::byte* upcoming = nullptr;
  /// Null for the kernel's whole window.
  const Window* window = nullptr;
  /// One for each operand; null if all have the strides that were configured.
  const ITensorInfo* const* infos = nullptr;
};

/// The one driver of a built-in operator. Configuring declares its operands and its cost, and
/// leaves it immutable. Every way to run it ends in `compute`.
class LANEWISE_API CpuKernel : public ICPPKernel {
 public:
  enum class Role : uint8_t {
    kOutput,
    kInput,          ///< An output may be this input exactly.
    kSeparateInput,  ///< It shares no bytes with an output.
  };
  struct Operand {
    Role role;
    int slot;
    const char* name;
    TensorInfo info;
  };
  using Operands = InlineVector<Operand, 6>;

  CpuKernel();

  /// The outputs, and then the inputs.
  const Operands& operands() const { return operands_; }
  Isa isa() const { return isa_; }
  /// Of the whole window.
  const Cost& cost() const { return cost_; }

  /// For a caller that vouches for the addresses.
  void run_unchecked(const KernelCall& call) const {
    if (cost_.bytes > 0) compute(call);
  }
  /// Throws Error for a tensor that is missing, not allocated, in the way of another, or different
  /// from what was configured in anything but its strides.
  void run_checked(const ITensorPack& tensors, const Window& window,
                   const WindowSplitter* splitter) const;
  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;

  /// Its micro-kernels, for people to read.
  virtual std::string describe() const;
  /// What `prepare` makes. Kernels that agree in this make the same bytes of the same constants.
  virtual std::string packing() const { return name(); }
  /// The constant that a run with the prepared memory does not read, if `unpack` can recover it.
  virtual std::optional<size_t> replaced_operand() const { return std::nullopt; }
  /// Writes that operand, with the strides that were configured.
  virtual void unpack(const std::byte* /*prepared*/, std::byte* /*origin*/) const {}

 protected:
  // Configuring is `start`, `declare` for each operand, and `finish`.
  /// `op` is what messages call it.
  void start(const char* op);
  void declare(Role role, int slot, const char* name, const ITensorInfo& info) {
    operands_.emplace_back(role, slot, name, info);
  }
  void finish(const Window& window, const Strides& axis_spacing, const Cost& cost);

  const char* op() const { return op_; }

  const ITensorInfo& configured(size_t operand) const { return operands_[operand].info; }
  const ITensorInfo& info_in(const KernelCall& call, size_t operand) const {
    return call.infos != nullptr ? *call.infos[operand] : configured(operand);
  }
  const Window& window_of(const KernelCall& call) const {
    return call.window != nullptr ? *call.window : window();
  }
  /// Of the window: the fewest that are worth a thread.
  size_t least_iterations() const { return cost_.least_of(window().num_iterations_total()); }
  /// The tensor of a pack for one operand, checked on its own.
  const ITensor& tensor_in(const ITensorPack& tensors, size_t operand) const;
  /// For a kernel that cannot plan anew: throws Error if a call has other strides.
  void require_configured_strides(const KernelCall& call) const;

  /// Only for a call that has something to do.
  virtual void compute(const KernelCall& call) const;
  /// Checks what else a pack holds, and gives KernelCall::prepared: by default, its ACL_INT.
  virtual const std::byte* check_other_slots(const ITensorPack& tensors) const;

 private:
  void check_overlaps(const ITensor* const* tensors, size_t output) const;

  const char* op_ = "";
  Isa isa_ = Isa::SCALAR;
  Cost cost_;
  Operands operands_;
};

}  // namespace lanewise::detail
