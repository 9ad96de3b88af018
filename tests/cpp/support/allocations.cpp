#include "support/allocations.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {
std::atomic<size_t> allocations{0};
}  // namespace

#ifdef __SANITIZE_ADDRESS__

// ASan keeps its own operators, and calls this after each allocation.
extern "C" [[gnu::visibility("default")]] void __sanitizer_malloc_hook(const volatile void*,
                                                                       size_t) {
  ++allocations;
}

#else

// The array and nothrow forms call these.
void* operator new(size_t size, std::align_val_t alignment) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  void* memory = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
  if (posix_memalign(&memory, boundary, std::max<size_t>(size, 1)) != 0) throw std::bad_alloc();
  return memory;
}
void* operator new(size_t size) { return operator new(size, std::align_val_t{1}); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { std::free(memory); }

#endif

size_t lanewise::test::allocations_during(const std::function<void()>& body) {
  const size_t before = allocations;
  body();
  return allocations - before;
}
