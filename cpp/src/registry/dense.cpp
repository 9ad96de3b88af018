#include "registry/dense.h"

#include <algorithm>
#include <cstring>

#include "core/tensor/dense_strides.h"
#include "core/tensor/overlap.h"
#include "lanewise/cpu_reshape_kernel.h"

namespace lanewise {

bool is_dense(const ITensor& tensor) {
  const ITensorInfo& info = *tensor.info();
  if (info.num_elements() == 0) return true;
  if (!has_dense_strides(info)) return false;
  // Opaque elements get the largest power of two that divides their size, up to 8.
  const size_t alignment = size_t{1} << __builtin_ctzll(info.element_size() | 8);
  return reinterpret_cast<uintptr_t>(tensor.buffer()) % alignment == 0;
}

bool is_dense_and_apart(const ITensor& output, const std::vector<const ITensor*>& inputs) {
  return is_dense(output) && std::none_of(inputs.begin(), inputs.end(), [&](const ITensor* input) {
           return share_bytes(*input, output);
         });
}

Tensor dense_like(const ITensorInfo& info) {
  Tensor tensor(info);
  tensor.info()->init(info.tensor_shape(), info.data_type(), info.element_size());
  tensor.allocate();
  return tensor;
}

void clear_dense(const ITensor& tensor) {
  const size_t bytes = tensor.info()->total_size();
  if (bytes > 0) std::memset(tensor.buffer(), 0, bytes);
}

void copy_tensor(const ITensor& from, ITensor& to, IScheduler& scheduler) {
  CpuReshapeKernel kernel;
  kernel.configure(from.info(), to.info());
  ITensorPack pack{{ACL_SRC, &from}, {ACL_DST, &to}};
  scheduler.schedule_op(&kernel, {}, kernel.window(), pack);
}

Tensor dense_copy(const ITensor& tensor, IScheduler& scheduler) {
  Tensor copy = dense_like(*tensor.info());
  copy_tensor(tensor, copy, scheduler);
  return copy;
}

}  // namespace lanewise
