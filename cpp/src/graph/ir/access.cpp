#include "graph/ir/access.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/tensor/quantization.h"

namespace lanewise::graph {

bool Access::is_one_element() const {
  return std::all_of(strides.begin(), strides.end(), [](int64_t stride) { return stride == 0; });
}

Access Access::through(const AxisMap& map) const {
  const auto distance = [this](const Coordinates& move) {
    return std::inner_product(move.begin(), move.end(), strides.begin(), int64_t{0});
  };
  Access view{buffer, type, offset + distance(map.start), {}};
  for (const Coordinates& step : map.steps) view.strides.push_back(distance(step));
  return view;
}

int64_t Access::bytes_for(const TensorShape& shape) const {
  int64_t bytes = element_size();
  for (size_t axis = 0; axis < shape.size(); ++axis) bytes *= strides[axis] != 0 ? shape[axis] : 1;
  return bytes;
}

int64_t Access::lowest_offset(const TensorShape& shape) const {
  int64_t lowest = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    lowest += std::min<int64_t>(strides[axis], 0) * (shape[axis] - 1);
  return lowest;
}

int64_t Access::span_for(const TensorShape& shape) const {
  int64_t span = element_size();
  for (size_t axis = 0; axis < shape.size(); ++axis)
    span += std::abs(strides[axis]) * (shape[axis] - 1);
  return span;
}

TensorInfo Access::info_for(const TensorShape& shape) const {
  TensorInfo info;
  info.init(shape, type, strides);
  return info;
}

Access access_to(BufferId buffer, const ITensorInfo& info) {
  Access access{buffer, storage_type(info.data_type()), 0, info.strides_in_bytes()};
  for (size_t axis = 0; axis < info.num_dimensions(); ++axis) {
    if (info.tensor_shape()[axis] == 1) access.strides[axis] = 0;
  }
  return access;
}

bool is_in_c_order(const Access& access, const TensorShape& shape) {
  return access.strides == access_to(access.buffer, TensorInfo(shape, access.type)).strides;
}

TensorShape collapsed(TensorShape shape, AxisSet axes) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (contains(axes, axis)) shape[axis] = 1;
  }
  return shape;
}

}  // namespace lanewise::graph
