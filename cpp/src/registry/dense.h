#pragma once

#include <vector>

#include "core/internal.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"

namespace lanewise {

/// Whether the elements follow one another in C order, from an address aligned to their type.
LANEWISE_INTERNAL bool is_dense(const ITensor& tensor);

/// Whether an output is dense, and shares no bytes with the inputs.
LANEWISE_INTERNAL bool is_dense_and_apart(const ITensor& output,
                                          const std::vector<const ITensor*>& inputs);

/// A new dense tensor of this shape, type and quantization, not cleared.
Tensor dense_like(const ITensorInfo& info);

/// Sets every byte of a dense tensor to zero.
LANEWISE_INTERNAL void clear_dense(const ITensor& tensor);

/// Copies between tensors of one shape and type that share no bytes.
LANEWISE_INTERNAL void copy_tensor(const ITensor& from, ITensor& to,
                                   IScheduler& scheduler = default_scheduler());

Tensor dense_copy(const ITensor& tensor, IScheduler& scheduler = default_scheduler());

}  // namespace lanewise
