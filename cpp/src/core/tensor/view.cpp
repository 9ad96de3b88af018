#include "core/tensor/view.h"

namespace lanewise {

std::byte* start_of(const View& view, const Window& window) {
  std::byte* start = view.data;
  for (size_t axis = 0; axis < view.strides.size(); ++axis)
    start += window[axis].start() * view.strides[axis];
  return start;
}

View view_of(const ITensorInfo& info, std::byte* origin, const Window& window) {
  View view{origin, static_cast<int64_t>(info.element_size()),
            broadcast_strides(info, window.num_dimensions())};
  view.data = start_of(view, window);
  return view;
}

Strides strides_along(size_t axis, int64_t stride, size_t rank) {
  Strides strides;
  for (size_t each = 0; each < rank; ++each) strides.push_back(each == axis ? stride : 0);
  return strides;
}

View dense_view(std::byte* data, int64_t element_size, const TensorShape& shape) {
  View view{data, element_size, shape};
  for (size_t axis = shape.size(); axis-- > 0;) {
    view.strides[axis] = element_size;
    element_size *= shape[axis];
  }
  return view;
}

TensorShape shape_of(const Window& window) {
  TensorShape shape;
  for (size_t axis = 0; axis < window.num_dimensions(); ++axis) {
    shape.push_back(window.num_iterations(axis));
  }
  return shape;
}

std::optional<Strides> reshaped_strides(const TensorShape& shape, const Strides& strides,
                                        const TensorShape& new_shape) {
  Strides result = new_shape;
  // Working outward, each new axis is cut from a run of evenly spaced elements, which takes in
  // more of the old axes while they continue it.
  size_t unused = shape.size();
  int64_t run_length = 1;
  int64_t run_stride = 0;
  for (size_t axis = new_shape.size(); axis-- > 0;) {
    const int64_t extent = new_shape[axis];
    while (run_length % extent != 0) {
      --unused;
      if (shape[unused] == 1) continue;
      if (run_length == 1) run_stride = strides[unused];
      if (strides[unused] != run_stride * run_length) return std::nullopt;
      run_length *= shape[unused];
    }
    result[axis] = run_stride;
    run_stride *= extent;
    run_length /= extent;
  }
  return result;
}

}  // namespace lanewise
