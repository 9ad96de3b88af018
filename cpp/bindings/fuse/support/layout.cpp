#include "fuse/support/layout.h"

#include <cstdlib>

#include "arrays/dtypes.h"
#include "core/tensor/overlap.h"
#include "core/tensor/result_order.h"
#include "graph/exec/borrowed.h"

namespace lanewise::python {

Layout Layout::dense(DataType type, const TensorShape& shape, const Strides& order) {
  if (order.empty()) return {type, shape, TensorInfo(shape, type).strides_in_bytes()};
  const TensorInfo model = Layout{DataType::U8, shape, order}.info();
  const ITensorInfo* const models[] = {&model};
  return {type, shape, strides_following(shape, data_size_from_type(type), models, 1)};
}

int64_t Layout::count() const {
  int64_t product = 1;
  for (const int64_t extent : shape) product *= extent;
  return product;
}

Layout::Span Layout::span() const {
  Span bytes{offset, offset + element_size()};
  for (size_t axis = 0; axis < shape.size(); ++axis)
    (strides[axis] < 0 ? bytes.begin : bytes.end) += strides[axis] * (shape[axis] - 1);
  return bytes;
}

bool Layout::is_in_c_order() const {
  int64_t outer = INT64_MAX;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (std::abs(strides[axis]) > outer) return false;
    outer = std::abs(strides[axis]);
  }
  return true;
}

bool Layout::is_shaped_like(const Layout& other) const {
  if (type != other.type || shape != other.shape) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

bool Layout::shares_bytes(std::byte* origin, const Layout& other, std::byte* other_origin) const {
  const TensorInfo own_info = info();
  const TensorInfo other_info = other.info();
  return share_bytes(graph::Borrowed(own_info, origin), graph::Borrowed(other_info, other_origin));
}

graph::Selection Layout::selection() const {
  graph::Selection elements{shape, strides, offset / element_size()};
  for (int64_t& stride : elements.strides) stride /= element_size();
  return elements;
}

TensorInfo Layout::info() const {
  TensorInfo made;
  made.init(shape, type, strides);
  return made;
}

Layout layout_of(py::handle array) {
  const size_t rank = PyArray_NDIM(as_array(array));
  return {data_type_of(dtype_of(array)),
          {PyArray_DIMS(as_array(array)), rank},
          {PyArray_STRIDES(as_array(array)), rank}};
}

}  // namespace lanewise::python
