#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "lanewise/data_type.h"
#include "lanewise/export.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// What kernels see of a tensor. Implement it to hand them memory that your own class manages.
class LANEWISE_API ITensor {
 public:
  virtual ~ITensor() = default;

  virtual ITensorInfo* info() const = 0;
  /// The start of `info()->total_size()` bytes, at any alignment; null while there are none.
  virtual uint8_t* buffer() const = 0;
  /// Whether the buffer may not be written. Such a tensor is refused as an output.
  virtual bool is_read_only() const { return false; }

  /// The address of one element. Throws Error if there is no such element or no buffer.
  uint8_t* ptr_to_element(const Coordinates& position) const;

  /// The address of element (0, ..., 0), from which the others lie at the info's strides.
  ///
  /// Throws Error unless T is the elements' type, they are allocated and aligned for it, and T is
  /// const if they are read-only. Quantized elements are read as their codes, float16 and bfloat16
  /// as uint16_t, and BYTES as any type of their size.
  template <class T>
  T* data() {
    return static_cast<T*>(
        checked_data(data_type_of<T>(), sizeof(T), alignof(T), !std::is_const_v<T>));
  }
  template <class T>
  const T* data() const {
    return static_cast<const T*>(checked_data(data_type_of<T>(), sizeof(T), alignof(T), false));
  }

 private:
  void* checked_data(DataType type, size_t size, size_t alignment, bool is_written) const;
};

}  // namespace lanewise
