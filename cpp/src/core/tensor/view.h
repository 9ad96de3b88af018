#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/internal.h"
#include "lanewise/itensor.h"
#include "lanewise/window.h"

namespace lanewise {

/// Strided elements, with a stride for each axis of some loop's shape.
struct View {
  std::byte* data;  ///< Element (0, ..., 0).
  int64_t element_size;
  Strides strides;
};

/// The address of element (0, ..., 0).
inline std::byte* origin_of(const ITensor& tensor) {
  return reinterpret_cast<std::byte*>(tensor.buffer()) +
         tensor.info()->offset_first_element_in_bytes();
}

/// Every element of a tensor.
inline View view_of(const ITensorInfo& info, std::byte* origin) {
  return {origin, static_cast<int64_t>(info.element_size()), info.strides_in_bytes()};
}

/// A tensor's strides along the axes of a shape that it broadcasts to, by NumPy's rule.
inline Strides broadcast_strides(const ITensorInfo& info, size_t rank) {
  Strides strides;
  const size_t missing = rank - info.num_dimensions();
  for (size_t axis = 0; axis < rank; ++axis) {
    const bool repeats = axis < missing || info.tensor_shape()[axis - missing] == 1;
    strides.push_back(repeats ? 0 : info.strides_in_bytes()[axis - missing]);
  }
  return strides;
}

/// The address of a window's first element.
std::byte* start_of(const View& view, const Window& window);

/// What a window covers of a tensor, which broadcasts to the window's axes.
View view_of(const ITensorInfo& info, std::byte* origin, const Window& window);

/// Of a vector that runs along one of `rank` axes, and repeats along the others.
Strides strides_along(size_t axis, int64_t stride, size_t rank);

/// Elements in C order.
View dense_view(std::byte* data, int64_t element_size, const TensorShape& shape);

/// The iterations along each axis.
TensorShape shape_of(const Window& window);

/// Strides that visit the same elements, in the same C order, under another shape of the same
/// size; nothing if there are none. The shapes must not be empty of elements.
LANEWISE_INTERNAL std::optional<Strides> reshaped_strides(const TensorShape& shape,
                                                          const Strides& strides,
                                                          const TensorShape& new_shape);

}  // namespace lanewise
