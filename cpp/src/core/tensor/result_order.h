#pragma once

#include <cstddef>

#include "core/internal.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Dense strides for a result of `shape`, with its axes in the order that they have in memory in
/// the inputs, which broadcast to it. Where those disagree, C order. This is NumPy's order K.
LANEWISE_INTERNAL Strides strides_following(const TensorShape& shape, size_t element_size,
                                            const ITensorInfo* const* inputs, size_t input_count);

}  // namespace lanewise
