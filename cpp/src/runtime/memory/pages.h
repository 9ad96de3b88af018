#pragma once

// Whole pages, straight from the operating system.

#include <cstddef>

namespace lanewise {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

/// Null if there are none. `bytes` is a multiple of 64 KiB, and so of any page size.
void* map_pages(size_t bytes, bool asks_for_huge_pages) noexcept;
void unmap_pages(void* pages, size_t bytes) noexcept;

// These two act on the whole pages among some bytes.
/// For bytes that are about to be written. One call takes far less than a fault for each page.
void populate_pages(void* memory, size_t bytes) noexcept;
/// For bytes that will not be used again.
void discard_pages(void* memory, size_t bytes) noexcept;

}  // namespace lanewise
