#pragma once

#include <cstddef>

namespace lanewise::fuzz {

/// While it lives, a larger allocation or mapping fails, as it would on a small machine.
class MemoryCap {
 public:
  explicit MemoryCap(size_t bytes);
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap();
};

}  // namespace lanewise::fuzz
