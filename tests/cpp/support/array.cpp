#include "support/array.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

namespace lanewise::test {
namespace {

constexpr uint8_t kMark = 0xA5;
// ASan sees reads as well as writes, but only beyond the allocation.
#if defined(__SANITIZE_ADDRESS__) || defined(LANEWISE_FUZZING)
constexpr size_t kMargin = 0;
#else
constexpr size_t kMargin = 128;
#endif

}  // namespace

TensorInfo strided_info(const TensorShape& shape, DataType type, const Strides& strides,
                        size_t element_size) {
  return TensorInfo().init(shape, type, strides, element_size);
}

std::vector<int64_t> offsets_in(const Window& window, const Strides& strides, int64_t base) {
  if (window.num_iterations_total() == 0) return {};
  std::vector<int64_t> offsets{base};
  for (size_t axis = 0; axis < window.num_dimensions(); ++axis) {
    const Window::Dimension range = window[axis];
    std::vector<int64_t> deeper(offsets.size() * window.num_iterations(axis));
    int64_t* next = deeper.data();
    for (const int64_t outer : offsets) {
      for (int64_t i = range.start(); i < range.end(); i += range.step()) {
        *next++ = outer + (i * strides[axis]);
      }
    }
    offsets.swap(deeper);
  }
  return offsets;
}

Array::Array(const ITensorInfo& info, Placement placement, size_t misalignment) : info_(info) {
  lead_ = placement == Placement::kAfterGuard ? 0 : kMargin + misalignment;
  size_ = lead_ + info.total_size() + (placement == Placement::kBeforeGuard ? 0 : kMargin);
  if (placement == Placement::kHeap) {
    if (posix_memalign(&block_, 64, std::max<size_t>(size_, 1)) != 0) throw std::bad_alloc();
    begin_ = static_cast<uint8_t*>(block_);
  } else {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t usable = (size_ + page - 1) / page * page;
    mapped_size_ = usable + (2 * page);
    block_ = mmap(nullptr, mapped_size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block_ == MAP_FAILED) throw std::bad_alloc();
    begin_ = static_cast<uint8_t*>(block_) + page;
    if (mprotect(begin_, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    if (placement == Placement::kBeforeGuard) begin_ += usable - size_;
  }
  std::memset(begin_, kMark, size_);
}

Array::~Array() {
  if (mapped_size_ == 0) {
    std::free(block_);
  } else {
    munmap(block_, mapped_size_);
  }
}

std::vector<int64_t> Array::offsets(const Window& window) const {
  return offsets_in(window, info_.strides_in_bytes(),
                    static_cast<int64_t>(lead_ + info_.offset_first_element_in_bytes()));
}

Bytes Array::elements() const {
  const size_t size = info_.element_size();
  Bytes dense(info_.num_elements() * size);
  uint8_t* next = dense.data();
  for (const int64_t offset : offsets(Window::of(info_.tensor_shape()))) {
    std::memcpy(next, begin_ + offset, size);
    next += size;
  }
  return dense;
}

void Array::assign(const Bytes& elements) {
  const size_t size = info_.element_size();
  if (elements.size() != info_.num_elements() * size) throw std::length_error("Array::assign");
  const uint8_t* next = elements.data();
  for (const int64_t offset : offsets(Window::of(info_.tensor_shape()))) {
    std::memcpy(begin_ + offset, next, size);
    next += size;
  }
}

void Array::restore(const Bytes& storage) { std::copy(storage.begin(), storage.end(), begin_); }

}  // namespace lanewise::test
