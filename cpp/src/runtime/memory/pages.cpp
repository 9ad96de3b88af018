#include "runtime/memory/pages.h"

#include <cstdint>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace lanewise {

#ifdef __linux__

namespace {

void advise(void* memory, size_t bytes, int advice) noexcept {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t before = -reinterpret_cast<uintptr_t>(memory) % page;
  if (bytes >= before + page)
    madvise(static_cast<std::byte*>(memory) + before, (bytes - before) / page * page, advice);
}

}  // namespace

void* map_pages(size_t bytes, bool asks_for_huge_pages) noexcept {
  // Huge pages take 512 times fewer faults and TLB entries, but only at their own alignment.
  const size_t slack = bytes >= kHugePageBytes ? kHugePageBytes : 0;
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (slack == 0) return mapped;

  const size_t before = -reinterpret_cast<uintptr_t>(mapped) % kHugePageBytes;
  std::byte* pages = static_cast<std::byte*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(pages + bytes, slack - before);
  if (asks_for_huge_pages) madvise(pages, bytes, MADV_HUGEPAGE);
  return pages;
}

void unmap_pages(void* pages, size_t bytes) noexcept { munmap(pages, bytes); }

void populate_pages(void* memory, size_t bytes) noexcept {
  // MADV_POPULATE_WRITE, which older headers lack and older kernels refuse.
  constexpr int kPopulateWrite = 23;
  advise(memory, bytes, kPopulateWrite);
}

void discard_pages(void* memory, size_t bytes) noexcept {
  // A system that makes huge pages unasked would otherwise fill the hole again.
  advise(memory, bytes, MADV_NOHUGEPAGE);
  advise(memory, bytes, MADV_DONTNEED);
}

#else

constexpr std::align_val_t kPageAlignment{4096};

void* map_pages(size_t bytes, bool /*asks_for_huge_pages*/) noexcept {
  return operator new(bytes, kPageAlignment, std::nothrow);
}

void unmap_pages(void* pages, size_t /*bytes*/) noexcept { operator delete(pages, kPageAlignment); }

void populate_pages(void* /*memory*/, size_t /*bytes*/) noexcept {}
void discard_pages(void* /*memory*/, size_t /*bytes*/) noexcept {}

#endif

}  // namespace lanewise
