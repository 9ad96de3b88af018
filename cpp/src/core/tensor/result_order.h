#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/internal.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// The axes from the innermost in memory to the outermost. Of equals the later is inside, and those
/// with no stride come last.
LANEWISE_INTERNAL PerAxis<size_t> axes_by_stride(const Strides& strides);

/// The same from the outermost.
inline PerAxis<size_t> axes_in_memory_order(const Strides& strides) {
  PerAxis<size_t> axes = axes_by_stride(strides);
  std::reverse(axes.begin(), axes.end());
  return axes;
}

/// Dense strides for axes that lie in this order, from the innermost.
inline Strides strides_in_order(const TensorShape& shape, const PerAxis<size_t>& axes,
                                int64_t element_size) {
  Strides strides = shape;
  for (const size_t axis : axes) {
    strides[axis] = element_size;
    element_size *= shape[axis];
  }
  return strides;
}

/// Dense strides for a result of `shape`, with its axes in the order that they have in memory in
/// the inputs, which broadcast to it. Where those disagree, C order. This is NumPy's order K.
LANEWISE_INTERNAL Strides strides_following(const TensorShape& shape, size_t element_size,
                                            const ITensorInfo* const* inputs, size_t input_count);

}  // namespace lanewise
