#pragma once

#include <vector>

#include "lanewise/icpp_kernel.h"
#include "lanewise/tensor.h"

namespace lanewise {

/// Allocates the scratch memory that a kernel asks for, and puts it in the pack.
inline std::vector<Tensor> add_workspace(const ICPPKernel& kernel, ITensorPack& tensors) {
  const MemoryRequirements requirements = kernel.workspace();
  std::vector<Tensor> workspace(requirements.size());
  for (size_t i = 0; i < requirements.size(); ++i) {
    workspace[i].info()->init({static_cast<int64_t>(requirements[i].size)}, DataType::U8);
    workspace[i].allocate();
    tensors.add_tensor(requirements[i].slot, &workspace[i]);
  }
  return workspace;
}

}  // namespace lanewise
