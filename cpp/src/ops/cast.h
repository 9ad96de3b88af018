#pragma once

#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"
#include "lanewise/value.h"

namespace lanewise {

/// A dense tensor of the same values in another numeric type.
Tensor cast_copy(const ITensor& tensor, DataType type, IScheduler& scheduler = default_scheduler());

/// A bool, an integer or a float as a tensor of rank 0, of type BOOL, S64 or F64.
Tensor scalar_tensor(const Value& number);

}  // namespace lanewise
