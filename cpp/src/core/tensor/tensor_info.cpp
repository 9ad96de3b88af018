#include "lanewise/tensor_info.h"

#include <algorithm>
#include <cstdlib>

#include "core/errors.h"
#include "core/list_text.h"
#include "lanewise/itensor.h"

namespace lanewise {
namespace {

constexpr const char* kTensorInfo = "TensorInfo";
// Low enough that the sum of two sizes, or a size and a stride, still fits an int64_t.
constexpr int64_t kSizeLimit = int64_t{1} << 61;

[[noreturn]] void throw_too_large(const TensorShape& shape) {
  throw Error(
      invalid_value(kTensorInfo, "expected a tensor of under 2^61 bytes, got shape ", shape));
}

int64_t bounded_product(int64_t a, int64_t b, const TensorShape& shape) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product >= kSizeLimit || product <= -kSizeLimit) {
    throw_too_large(shape);
  }
  return product;
}

[[noreturn]] [[gnu::noinline]] void throw_unsuitable_size(DataType type, size_t given) {
  throw Error(invalid_type(kTensorInfo,
                           "expected a known type with an element size that suits it, got ", type,
                           " with ", given, " bytes"));
}

inline int64_t checked_element_size(DataType type, size_t given) {
  const size_t size = type == DataType::BYTES ? given : data_size_from_type(type);
  if (size == 0 || size >= kSizeLimit || (given != 0 && given != size))
    throw_unsuitable_size(type, given);
  return static_cast<int64_t>(size);
}

}  // namespace

void detail::throw_rank_too_high(size_t rank) {
  throw Error(invalid_value("shape", "expected a rank of at most ", max_rank, ", got ", rank));
}

std::string to_string(const PerAxis<int64_t>& values) { return tuple_text(values); }

ITensorInfo& ITensorInfo::init(const TensorShape& shape, DataType type, size_t element_size) {
  Strides strides = shape;
  int64_t stride = checked_element_size(type, element_size);
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride = bounded_product(stride, std::max<int64_t>(shape[axis], 1), shape);
  }
  return init(shape, type, strides, element_size);
}

ITensorInfo& ITensorInfo::init(const TensorShape& shape, DataType type, const Strides& strides,
                               size_t element_size) {
  const int64_t size = checked_element_size(type, element_size);
  if (strides.size() != shape.size()) {
    throw Error(invalid_value(kTensorInfo, "expected a stride for each axis of ", shape, ", got ",
                              strides));
  }
  int64_t dense_bytes = size;
  int64_t count = 1;
  int64_t span = size;
  int64_t first_offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t extent = shape[axis];
    if (extent < 0)
      throw Error(invalid_value(kTensorInfo, "expected no negative extent, got ", shape));
    if (extent > 1) {
      dense_bytes = bounded_product(dense_bytes, extent, shape);
      const int64_t reach = bounded_product(strides[axis], extent - 1, shape);
      span += std::abs(reach);
      first_offset -= std::min<int64_t>(reach, 0);
      if (span >= kSizeLimit) throw_too_large(shape);
    }
    count *= extent;
  }
  type_ = type;
  element_size_ = size;
  num_elements_ = count;
  total_size_ = count == 0 ? 0 : span;
  first_element_offset_ = count == 0 ? 0 : first_offset;
  shape_ = shape;
  strides_ = strides;
  return *this;
}

size_t ITensorInfo::offset_element_in_bytes(const Coordinates& position) const {
  bool exists = num_elements_ > 0 && position.size() == shape_.size();
  auto offset = static_cast<int64_t>(first_element_offset_);
  for (size_t axis = 0; exists && axis < shape_.size(); ++axis) {
    exists = position[axis] >= 0 && position[axis] < shape_[axis];
    if (exists) offset += position[axis] * strides_[axis];
  }
  if (!exists) {
    throw Error(failure(ErrorCode::OUT_OF_RANGE, kTensorInfo, "expected a position inside shape ",
                        shape_, ", got ", position));
  }
  return offset;
}

}  // namespace lanewise
