#pragma once

#include <cstdint>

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

  /// The address of one element. Throws Error if there is no such element or no buffer.
  uint8_t* ptr_to_element(const Coordinates& position) const;
};

}  // namespace lanewise
