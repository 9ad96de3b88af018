#pragma once

#include "core/internal.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"

namespace lanewise {

/// Whether the elements follow one another in C order, from an address aligned to their type.
LANEWISE_INTERNAL bool is_dense(const ITensor& tensor);

/// A new dense tensor of this shape, type and quantization, not cleared.
Tensor dense_like(const ITensorInfo& info);

/// Copies between tensors of one shape and type that share no bytes.
LANEWISE_INTERNAL void copy_tensor(const ITensor& from, ITensor& to,
                                   IScheduler& scheduler = default_scheduler());

Tensor dense_copy(const ITensor& tensor, IScheduler& scheduler = default_scheduler());

}  // namespace lanewise
