#include "graph/exec/region.h"

#include <cstdlib>

#include "core/tensor/borrowed.h"
#include "core/tensor/overlap.h"
#include "core/tensor/result_order.h"

namespace lanewise::graph {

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
  return share_bytes(Borrowed(own_info, origin), Borrowed(other_info, other_origin));
}

Selection Layout::selection() const {
  Selection elements{shape, strides, offset / element_size()};
  for (int64_t& stride : elements.strides) stride /= element_size();
  return elements;
}

TensorInfo Layout::info() const {
  TensorInfo made;
  made.init(shape, type, strides);
  return made;
}

Region::Region(std::byte* first, const Layout& part, const void* file_mapping)
    : origin(first + part.offset),
      layout{part.type, part.shape, part.strides},
      mapping(file_mapping) {
  const Layout::Span span = layout.span();
  begin = origin + span.begin;
  end = origin + span.end;
}

bool Region::shares_bytes_with(const Region& other) const {
  return origin == other.origin || layout.shares_bytes(origin, other.layout, other.origin);
}

}  // namespace lanewise::graph
