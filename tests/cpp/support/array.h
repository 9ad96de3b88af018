#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lanewise/itensor.h"
#include "lanewise/window.h"

namespace lanewise::test {

using Bytes = std::vector<uint8_t>;

enum class Placement {
  kHeap,
  kAfterGuard,   ///< The byte before the first is unmapped.
  kBeforeGuard,  ///< The byte after the last is unmapped.
};

TensorInfo strided_info(const TensorShape& shape, DataType type, const Strides& strides,
                        size_t element_size = 0);

/// `base` plus the dot product of `strides` with each position of a window, in C order.
std::vector<int64_t> offsets_in(const Window& window, const Strides& strides, int64_t base = 0);

/// A tensor with marked bytes between and around its elements, so that a stray write shows.
class Array final : public ITensor {
 public:
  explicit Array(const ITensorInfo& info, Placement placement = Placement::kHeap,
                 size_t misalignment = 0);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() override;

  ITensorInfo* info() const override { return &info_; }
  uint8_t* buffer() const override { return begin_ + lead_; }

  /// The elements, dense and in C order.
  Bytes elements() const;
  void assign(const Bytes& elements);

  /// Every byte, those of no element included.
  Bytes storage() const { return {begin_, begin_ + size_}; }
  /// Where `buffer()` lies in `storage()`.
  size_t lead() const { return lead_; }
  void restore(const Bytes& storage);
  /// Where each element of a window lies in `storage()`.
  std::vector<int64_t> offsets(const Window& window) const;

 private:
  mutable TensorInfo info_;
  void* block_;
  size_t mapped_size_ = 0;  ///< 0 on the heap.
  uint8_t* begin_;
  size_t lead_;
  size_t size_;
};

}  // namespace lanewise::test
