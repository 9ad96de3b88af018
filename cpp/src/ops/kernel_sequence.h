#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <vector>

#include "lanewise/icpp_kernel.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"

namespace lanewise {

/// Whether a kernel that was configured for the one can run on the other.
bool have_same_layout(const ITensorInfo& a, const ITensorInfo& b);

/// The kernels of one built-in, which run one after another, with the tensors between them.
/// Every tensor that it hands out lives as long as it does.
class KernelSequence {
 public:
  KernelSequence(const std::vector<const ITensor*>& inputs, const std::vector<ITensor*>& outputs);

  size_t input_count() const { return input_count_; }
  size_t output_count() const { return ports_.size() - input_count_; }
  const ITensor* input(size_t index) const { return &ports_[index]; }
  ITensor* output(size_t index) { return &ports_[input_count_ + index]; }

  /// Memory that one kernel writes and a later one reads.
  ITensor* temporary(const ITensorInfo& info);
  /// The same bytes under another shape and strides.
  ITensor* view(const ITensor* tensor, const ITensorInfo& info);
  /// The tensor in another numeric type. Adds a kernel, unless it has that type.
  const ITensor* cast(const ITensor* tensor, DataType type);

  /// Adds a kernel for the caller to configure. Its `workspace()` is added to the pack.
  template <class KernelClass>
  KernelClass& add(const ITensorPack& pack) {
    return static_cast<KernelClass&>(add(std::make_unique<KernelClass>(), pack));
  }
  ICPPKernel& add(std::unique_ptr<ICPPKernel> kernel, const ITensorPack& pack);

  /// Call this once every kernel is configured. Running then allocates nothing.
  void allocate_workspaces();
  /// Moves to other tensors. False unless they are laid out as the first ones were.
  bool rebind(const std::vector<const ITensor*>& inputs, const std::vector<ITensor*>& outputs);
  void run(IScheduler& scheduler);

 private:
  /// Whatever buffer another tensor has at the time.
  struct Alias final : ITensor {
    Alias(const ITensor* tensor, const ITensorInfo& info) : source(tensor), layout(info) {}
    ITensorInfo* info() const override { return &layout; }
    uint8_t* buffer() const override { return source->buffer(); }
    bool is_read_only() const override { return source->is_read_only(); }

    const ITensor* source;
    mutable TensorInfo layout;
  };
  struct Launch {
    std::unique_ptr<ICPPKernel> kernel;
    ITensorPack pack;
    bool is_prepared;
  };

  std::vector<Alias> ports_;  ///< The inputs, then the outputs.
  size_t input_count_;
  std::list<Alias> views_;
  std::list<Tensor> temporaries_;
  std::vector<Launch> launches_;
};

}  // namespace lanewise
