#include "lanewise/tensor.h"

#include <algorithm>

#include "core/errors.h"
#include "runtime/memory/buffer_cache.h"

namespace lanewise {
namespace {

void require_initialised(const ITensorInfo& info) {
  if (!info.is_initialized()) {
    throw Error(runtime_error("Tensor", "expected an initialised info before any memory"));
  }
}

}  // namespace

void Tensor::Release::operator()(uint8_t* memory) const noexcept {
  if (owned_bytes > 0) release_buffer(memory, owned_bytes);
}

Tensor Tensor::wrap(void* first, const TensorInfo& info) {
  Tensor tensor(info);
  auto* start = static_cast<uint8_t*>(first);
  if (start != nullptr) start -= info.offset_first_element_in_bytes();
  tensor.import_memory(start, info.total_size());
  return tensor;
}

Tensor Tensor::wrap(const void* first, const TensorInfo& info) {
  Tensor tensor = wrap(const_cast<void*>(first), info);
  tensor.is_read_only_ = true;
  return tensor;
}

void Tensor::allocate() {
  require_initialised(info_);
  const size_t size = std::max<size_t>(info_.total_size(), 1);
  memory_ = {static_cast<uint8_t*>(acquire_buffer(size)), Release{size}};
  size_ = size;
  is_read_only_ = false;
}

void Tensor::import_memory(void* memory, size_t size) {
  require_initialised(info_);
  if (memory == nullptr) size = 0;
  if (size < info_.total_size()) {
    throw Error(invalid_value("Tensor", "expected memory of at least ", info_.total_size(),
                              " bytes, got ", size));
  }
  const auto offset =
      reinterpret_cast<uintptr_t>(memory) - reinterpret_cast<uintptr_t>(memory_.get());
  if (memory_ && offset < memory_.get_deleter().owned_bytes) {
    throw Error(invalid_value("Tensor", "expected memory other than the buffer that it replaces"));
  }
  memory_ = {static_cast<uint8_t*>(memory), Release{0}};
  size_ = size;
  is_read_only_ = false;
}

}  // namespace lanewise
