#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/tensor_info.h"

namespace lanewise {

/// Whether the elements follow one another in C order.
inline bool has_dense_strides(const ITensorInfo& info) {
  auto stride = static_cast<int64_t>(info.element_size());
  for (size_t axis = info.num_dimensions(); axis-- > 0;) {
    const int64_t extent = info.tensor_shape()[axis];
    if (extent != 1 && info.strides_in_bytes()[axis] != stride) return false;
    stride *= extent;
  }
  return true;
}

}  // namespace lanewise
