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

/// Every element of a tensor.
View view_of(const ITensor& tensor);

/// What a window covers of a tensor, which broadcasts to the window's axes by NumPy's rule.
View view_of(const ITensor& tensor, const Window& window);

/// A vector that runs along one of `rank` axes, and repeats along the others.
View view_along(std::byte* data, int64_t element_size, int64_t stride, size_t axis, size_t rank);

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
