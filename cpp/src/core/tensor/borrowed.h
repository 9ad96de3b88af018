#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/itensor.h"

namespace lanewise {

/// A tensor made of an info and the address of element (0, ..., 0), both of which outlive it.
class Borrowed final : public ITensor {
 public:
  Borrowed(const ITensorInfo& info, std::byte* origin) : info_(&info), origin_(origin) {}

  /// Not to be changed.
  ITensorInfo* info() const override { return const_cast<ITensorInfo*>(info_); }
  uint8_t* buffer() const override {
    return reinterpret_cast<uint8_t*>(origin_) - info_->offset_first_element_in_bytes();
  }

 private:
  const ITensorInfo* info_;
  std::byte* origin_;
};

}  // namespace lanewise
