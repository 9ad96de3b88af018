#pragma once

#include <cstdint>

#include "core/internal.h"
#include "core/rules/shape_rules.h"
#include "lanewise/data_type.h"

namespace lanewise {

/// The table's shape, with that of the indices in place of `axis`.
LANEWISE_INTERNAL Status take_shape(ShapeIn table, ShapeIn indices, int64_t axis, ShapeOut& shape);

/// The result has the table's type, which may be any that is not quantized.
Status check_take_types(DataType table, DataType indices);

}  // namespace lanewise
