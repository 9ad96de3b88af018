#pragma once

#include <memory>

#include "lanewise/icpp_kernel.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"
#include "lanewise/value.h"

namespace lanewise {

/// A configured kernel that converts ACL_SRC to ACL_DST: numeric tensors of one shape.
std::unique_ptr<ICPPKernel> make_cast_kernel(const ITensorInfo& from, const ITensorInfo& to);

/// A dense tensor of the same values in another numeric type.
Tensor cast_copy(const ITensor& tensor, DataType type, IScheduler& scheduler = default_scheduler());

/// A bool, an integer or a float as a tensor of rank 0, of type BOOL, S64 or F64.
Tensor scalar_tensor(const Value& number);

}  // namespace lanewise
