#pragma once

// Use these in place of aligned_alloc and the aligned `new`. glibc's are several times slower, and
// leave slivers around each block that keep its memory from being used again.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace lanewise {

/// 64-byte aligned and not cleared, or null if there is no memory.
inline std::byte* aligned_malloc(size_t bytes) noexcept {
  constexpr size_t kAlignment = 64;
  if (bytes > PTRDIFF_MAX - kAlignment) return nullptr;
  auto* block = static_cast<std::byte*>(std::malloc(bytes + kAlignment));
  if (block == nullptr) return nullptr;
  // The byte before the memory leads back to the block.
  const size_t padding = kAlignment - (reinterpret_cast<uintptr_t>(block) % kAlignment);
  block[padding - 1] = static_cast<std::byte>(padding);
  return block + padding;
}

inline void aligned_free(void* memory) noexcept {
  auto* start = static_cast<uint8_t*>(memory);
  std::free(start - start[-1]);
}

}  // namespace lanewise
