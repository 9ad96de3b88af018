#pragma once

#include "simd/isa/target.h"
#include "ukernels/block.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// Where the current row of each of a block's operands starts. As a local copy it is safe from the
/// loop's stores, so a short row does not pay to read the block again.
template <int Count>
class RowCursor {
 public:
  LANEWISE_INLINE explicit RowCursor(const Block& block) {
    for (int k = 0; k < Count; ++k) {
      starts_[k] = reinterpret_cast<uintptr_t>(block.operands[k].data);
      strides_[k] = block.operands[k].stride;
    }
  }

  LANEWISE_INLINE std::byte* operator()(int operand) const {
    return reinterpret_cast<std::byte*>(starts_[operand]);  // NOLINT(performance-no-int-to-ptr)
  }

  LANEWISE_INLINE void advance() {
    for (int k = 0; k < Count; ++k) starts_[k] += strides_[k];
  }

 private:
  uintptr_t starts_[Count];  // Not pointers: the last advance may leave the buffer.
  int64_t strides_[Count];
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
