#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/common/cpu_kernel.h"

namespace lanewise {

/// Copies `shape` elements from one operand to another, each evenly spaced from an offset.
struct CopyPiece {
  struct Side {
    size_t operand;  ///< One past the last is an element that stands for zero.
    int64_t offset;
    Strides strides;
  };

  TensorShape shape;
  Side to;
  Side from;

  bool is_empty() const { return std::count(shape.begin(), shape.end(), 0) != 0; }
};

/// Puts its outputs together from pieces, one after another. A piece may read what an earlier one
/// wrote. It drives transposes, slices, concatenation and the like, and the copies of a plan.
class CpuCopyKernel final : public CpuKernel {
 public:
  /// `operands` are the outputs and then the inputs, with elements of one size. The pieces count in
  /// bytes. `whole_bytes` is the size of the buffer that the first output is a
  /// part of, or 0 if that should stay in the caches.
  void configure(std::string op, const std::vector<TensorInfo>& operands, size_t output_count,
                 std::vector<CopyPiece> pieces, size_t whole_bytes);

  bool is_parallelisable() const override { return false; }
  const char* name() const override { return "CpuCopyKernel"; }

 private:
  void compute(const KernelCall& call) const override;

  std::string op_name_;
  std::vector<CopyPiece> pieces_;
  size_t whole_bytes_ = 0;
  mutable std::vector<std::byte> zero_;  // Only read, though a view does not say so.
};

}  // namespace lanewise
