#pragma once

#include <vector>

#include "kernels/common/cpu_kernel.h"

namespace lanewise {

/// A kernel that only a model's plans run. Its operands are dense and in C order, and the lowering
/// that chose it has checked their types and shapes.
class DenseKernel : public CpuKernel {
 public:
  const char* name() const override { return op(); }

 protected:
  /// The outputs come first. Its cost is that of moving every operand, and `more`.
  DenseKernel(const char* op, const std::vector<TensorInfo>& infos, size_t output_count,
              Cost more = {}) {
    start(op);
    for (size_t k = 0; k < infos.size(); ++k) {
      declare(k < output_count ? Role::kOutput : Role::kSeparateInput, static_cast<int>(k),
              "an operand", infos[k]);
      more += moving(infos[k].total_size());
    }
    finish({}, {}, more);
  }

  int64_t extent(size_t operand, size_t axis) const {
    return configured(operand).tensor_shape()[axis];
  }
};

/// Element `index` of a dense operand, which need not be aligned.
template <class T>
T load_element(const std::byte* elements, int64_t index) {
  T value;
  __builtin_memcpy(&value, elements + (index * sizeof(T)), sizeof(T));
  return value;
}

}  // namespace lanewise
