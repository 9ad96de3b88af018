#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "lanewise/export.h"
#include "lanewise/itensor.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// A tensor that owns its buffer or borrows a sized one.
class LANEWISE_API Tensor final : public ITensor {
 public:
  /// Neither initialised nor allocated, as an output is before `configure`.
  Tensor() = default;
  /// Described but not yet allocated.
  explicit Tensor(const ITensorInfo& info) : info_(info) {}
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(Tensor&&) noexcept = default;
  ~Tensor() override = default;

  /// Borrows an array of yours, which must outlive its use. `first` is the address of element
  /// (0, ..., 0), so a negative stride leads to elements before it. Strides are in bytes, and
  /// none means C order. A pointer to const gives a read-only tensor.
  template <class T>
  static Tensor wrap(T* first, const TensorShape& shape, const Strides& strides = {}) {
    constexpr DataType kType = data_type_of<T>();
    static_assert(kType != DataType::BYTES, "give a TensorInfo for elements of this type");
    return wrap(first,
                strides.empty() ? TensorInfo(shape, kType) : TensorInfo(shape, kType, strides));
  }
  /// The same for elements of any type, such as half and quantized ones.
  static Tensor wrap(void* first, const TensorInfo& info);
  static Tensor wrap(const void* first, const TensorInfo& info);

  ITensorInfo* info() const override { return &info_; }
  /// Null if the info has since outgrown the memory, so that no kernel runs past its end.
  uint8_t* buffer() const override { return info_.total_size() <= size_ ? memory_.get() : nullptr; }
  bool is_read_only() const override { return is_read_only_; }

  /// Takes a 64-byte aligned buffer, not cleared, from the buffer cache.
  void allocate();
  /// Borrows `size` bytes, which must outlive their use. Throws Error if the info needs more.
  void import_memory(void* memory, size_t size);
  /// Releases or forgets the memory, and keeps the info.
  void free() { memory_.reset(); }

 private:
  struct LANEWISE_API Release {
    void operator()(uint8_t* memory) const noexcept;
    size_t owned_bytes;  ///< 0 for borrowed memory.
  };

  mutable TensorInfo info_;
  std::unique_ptr<uint8_t, Release> memory_{nullptr, Release{0}};
  size_t size_ = 0;
  bool is_read_only_ = false;
};

/// Bounds the bytes of freed buffers kept for reuse; 0 keeps none. The default is
/// LANEWISE_CACHE_LIMIT, else the smaller of 256 MiB and 1/16 of the process's memory limit.
/// Of those that go unused for two seconds, at most 32 MiB are kept.
LANEWISE_API void set_cache_limit(size_t bytes);
/// Returns every kept buffer to the system.
LANEWISE_API void empty_cache();

}  // namespace lanewise
