#include "registry/fingerprint.h"

#include <algorithm>

#include "registry/dense.h"

namespace lanewise {

std::vector<const AttrMap::value_type*> sorted(const AttrMap& attrs) {
  std::vector<const AttrMap::value_type*> entries;
  entries.reserve(attrs.size());
  for (const auto& entry : attrs) entries.push_back(&entry);
  std::sort(entries.begin(), entries.end(), [](auto* a, auto* b) { return a->first < b->first; });
  return entries;
}

bool Fingerprint::has_room_for(size_t size) {
  is_complete_ = is_complete_ && size <= limit_ - bytes_.size();
  return is_complete_;
}

void Fingerprint::append(const void* data, size_t size) {
  if (size > 0 && has_room_for(size)) bytes_.append(static_cast<const char*>(data), size);
}

void Fingerprint::add_bytes(const void* data, size_t size) {
  add_number(size);
  append(data, size);
}

void Fingerprint::add_elements(const ITensor& tensor) {
  const size_t size = tensor.info()->num_elements() * tensor.info()->element_size();
  if (!has_room_for(size)) return;
  add_bytes(is_dense(tensor) ? tensor.buffer() : dense_copy(tensor).buffer(), size);
}

// NOLINTNEXTLINE(misc-no-recursion): sequences nest.
void Fingerprint::add(const Value& value) {
  add_number(static_cast<uint64_t>(value.kind()));
  switch (value.kind()) {
    case Value::Kind::NONE:
      return;
    case Value::Kind::BOOL:
      return add_number(value.as_bool() ? 1 : 0);
    case Value::Kind::INTEGER:
      return add_number(value.as_integer());
    case Value::Kind::FLOAT: {
      const double number = value.as_float();
      return append(&number, sizeof(number));
    }
    case Value::Kind::STRING:
      return add_text(value.as_string());
    case Value::Kind::DATA_TYPE:
      return add_number(static_cast<uint64_t>(value.as_data_type()));
    case Value::Kind::SEQUENCE:
      add_number(value.as_sequence().size());
      for (const ValuePtr& item : value.as_sequence()) add(*item);
      return;
    case Value::Kind::TENSOR:
      return add(TensorDesc::constant(value.as_tensor()));
  }
}

void Fingerprint::add(const AttrMap& attrs) {
  add_number(attrs.size());
  for (const auto* entry : sorted(attrs)) {
    add_text(entry->first);
    add(*entry->second);
  }
}

void Fingerprint::add(const TensorDesc& desc) {
  add_number(static_cast<uint64_t>(desc.data_type));
  if (desc.data_type == DataType::BYTES) {
    add_number(desc.opaque_size);
    add_text(desc.opaque_name);
  } else if (is_data_type_quantized(desc.data_type)) {
    const QuantizationInfo& quantization = desc.quantization;
    add_number(quantization.axis().value_or(max_rank));
    add_bytes(quantization.scale().data(), quantization.scale().size() * sizeof(float));
    add_bytes(quantization.offset().data(), quantization.offset().size() * sizeof(int32_t));
  }
  add_number((desc.shape ? 1 : 0) | (desc.value != nullptr ? 2 : 0));
  if (desc.shape) add_bytes(desc.shape->begin(), desc.shape->size() * sizeof(int64_t));
  if (desc.value != nullptr) add_elements(*desc.value);
}

}  // namespace lanewise
