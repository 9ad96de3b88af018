#include "lanewise/itensor.h"

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "core/tensor/quantization.h"

namespace lanewise {
namespace {

constexpr const char* kITensor = "ITensor";

uint8_t* required_buffer(const ITensor& tensor) {
  uint8_t* memory = tensor.buffer();
  if (memory == nullptr) throw Error(runtime_error(kITensor, "expected a buffer, got none"));
  return memory;
}

bool can_be_read_as(const ITensorInfo& info, DataType type, size_t size) {
  const DataType own = info.data_type();
  if (own == DataType::BYTES) return size == info.element_size();
  return type == (is_half(own) ? DataType::U16 : storage_type(own));
}

}  // namespace

uint8_t* ITensor::ptr_to_element(const Coordinates& position) const {
  const size_t offset = info()->offset_element_in_bytes(position);
  return required_buffer(*this) + offset;
}

void* ITensor::checked_data(DataType type, size_t size, size_t alignment, bool is_written) const {
  const ITensorInfo& layout = *info();
  if (!layout.is_initialized())
    throw Error(runtime_error(kITensor, "expected an initialised info"));
  if (!can_be_read_as(layout, type, size)) {
    throw Error(invalid_type(kITensor, "expected a C++ type for elements of ", layout.data_type(),
                             ", got one for ", type, " of size ", size));
  }
  if (is_written && is_read_only()) {
    throw Error(invalid_type(kITensor, "expected a const type for a read-only tensor"));
  }
  if (layout.num_elements() == 0) return nullptr;
  uint8_t* first = required_buffer(*this) + layout.offset_first_element_in_bytes();
  auto address_bits = reinterpret_cast<uintptr_t>(first);
  for (size_t axis = 0; axis < layout.num_dimensions(); ++axis) {
    if (layout.tensor_shape()[axis] > 1) address_bits |= layout.strides_in_bytes()[axis];
  }
  if (address_bits % alignment != 0) {
    throw Error(invalid_value(kITensor, "expected elements that are aligned to ", alignment,
                              " bytes, got others: copy them from ptr_to_element"));
  }
  return first;
}

}  // namespace lanewise
