#include "core/platform/thread_scratch.h"

#include <cstdlib>
#include <memory>
#include <new>

#include "core/platform/aligned_malloc.h"
#include "core/platform/thread_slot.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace lanewise {
namespace {

constexpr size_t kScratchAlignment = 64;

struct ArenaBlocks {
  static void release(void* block) { std::free(block); }
};
using ArenaSlot = ThreadSlot<ArenaBlocks>;

}  // namespace

struct ThreadScratch::Arena {
  /// Enough for the hungriest kernel: a convolution with its weights, its input and its sums. Only
  /// the pages that a thread touches cost memory.
  static constexpr size_t kBytes = size_t{4} << 20;

  std::byte* next;
  std::byte bytes[kBytes + kScratchAlignment];
};

bool ThreadScratch::reserve() noexcept {
  if (ArenaSlot::get() != nullptr) return true;
  // `new` would throw, even in its nothrow form, and a first exception needs memory too.
  void* block = std::malloc(sizeof(Arena));
  if (block == nullptr || !ArenaSlot::set(block)) {
    std::free(block);
    return false;
  }
  auto* arena = new (block) Arena;
  void* start = arena->bytes;
  size_t room = sizeof(arena->bytes);
  arena->next = static_cast<std::byte*>(std::align(kScratchAlignment, Arena::kBytes, start, room));
  ASAN_POISON_MEMORY_REGION(arena->next, room);
  return true;
}

ThreadScratch::ThreadScratch(size_t bytes) {
  if (bytes == 0) return;
  auto* arena = static_cast<Arena*>(ArenaSlot::get());
  if (arena == nullptr) {
    if (!reserve()) throw std::bad_alloc();
    arena = static_cast<Arena*>(ArenaSlot::get());
  }
  const size_t padded = bytes + (-bytes % kScratchAlignment);
  if (padded > static_cast<size_t>(arena->bytes + sizeof(arena->bytes) - arena->next)) {
    data_ = aligned_malloc(bytes);
    if (data_ == nullptr) throw std::bad_alloc();
    return;
  }
  arena_ = arena;
  data_ = arena->next;
  arena->next += padded;
  ASAN_UNPOISON_MEMORY_REGION(data_, bytes);
}

ThreadScratch::~ThreadScratch() {
  if (arena_ == nullptr) {
    if (data_ != nullptr) aligned_free(data_);
    return;
  }
  ASAN_POISON_MEMORY_REGION(data_, arena_->next - data_);
  arena_->next = data_;
}

}  // namespace lanewise
