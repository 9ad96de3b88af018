#pragma once

#include <cstddef>

#include "core/internal.h"
#include "core/rules/elementwise_ops.h"
#include "lanewise/status.h"

namespace lanewise {

/// The types of one call of an op.
struct OpTypes {
  DataType
      argument;  ///< What the inputs are converted to; half types are then computed in float32.
  DataType result;
};

/// The name of the function that a user called to reach an op.
LANEWISE_INTERNAL const char* public_name(Op op);

/// The name of an op's argument, for messages.
LANEWISE_INTERNAL const char* argument_name(Op op, size_t index);

/// Refuses a type other than bool, an integer or a float.
Status check_numeric(const char* op, const char* name, DataType type);

/// Refuses an activation's parameter that is not finite once rounded to `computed_in`: its product
/// with zero would be NaN.
LANEWISE_INTERNAL Status check_parameter(const char* op, const char* name, double value,
                                         DataType computed_in);

Status check_dequantize_types(DataType codes, DataType result);

/// Applies the op's type rule to the types of its inputs.
LANEWISE_INTERNAL Status resolve_types(Op op, const DataType* inputs, OpTypes& types);

/// The op that clamps where `op` would wrap on this argument type; `op` itself if it cannot wrap.
LANEWISE_INTERNAL Op saturating(Op op, DataType argument);

}  // namespace lanewise
