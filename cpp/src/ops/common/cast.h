#pragma once

#include "lanewise/convert_policy.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"
#include "lanewise/value.h"

namespace lanewise {

/// A dense tensor of the same values in another numeric type.
Tensor cast_copy(const ITensor& tensor, DataType type, IScheduler& scheduler = default_scheduler(),
                 ConvertPolicy policy = ConvertPolicy::WRAP);

/// BOOL, S64 or F64, for a bool, an integer or a float.
DataType scalar_type(const Value& number);

/// The number as a tensor of rank 0, of that type.
Tensor scalar_tensor(const Value& number);

}  // namespace lanewise
