#include "core/platform/thread_scratch.h"

#include <atomic>
#include <cstdlib>
#include <memory>
#include <new>

#include "core/platform/aligned_malloc.h"

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace lanewise {
namespace {

constexpr size_t kScratchAlignment = 64;

#if __has_include(<pthread.h>)

// Not `thread_local`: in a library that is loaded at run time, its first use on a thread allocates,
// and glibc ends the process if that fails.
std::atomic<pthread_key_t> arena_key_plus_one{0};

void* block_of_this_thread() {
  const pthread_key_t known = arena_key_plus_one.load(std::memory_order_acquire);
  return known != 0 ? pthread_getspecific(known - 1) : nullptr;
}

/// The thread frees `block` when it ends.
bool give_to_this_thread(void* block) {
  if (arena_key_plus_one == 0) {
    pthread_key_t key{};
    if (pthread_key_create(&key, std::free) != 0) return false;
    pthread_key_t none = 0;
    if (!arena_key_plus_one.compare_exchange_strong(none, key + 1)) pthread_key_delete(key);
  }
  return pthread_setspecific(arena_key_plus_one - 1, block) == 0;
}

#else

thread_local std::unique_ptr<void, void (*)(void*)> arena_block{nullptr, std::free};

void* block_of_this_thread() { return arena_block.get(); }

bool give_to_this_thread(void* block) {
  arena_block.reset(block);
  return true;
}

#endif

}  // namespace

struct ThreadScratch::Arena {
  /// Enough for the hungriest kernel: a convolution with its weights, its input and its sums. Only
  /// the pages that a thread touches cost memory.
  static constexpr size_t kBytes = size_t{4} << 20;

  std::byte* next;
  std::byte bytes[kBytes + kScratchAlignment];
};

bool ThreadScratch::reserve() noexcept {
  if (block_of_this_thread() != nullptr) return true;
  // `new` would throw, even in its nothrow form, and a first exception needs memory too.
  void* block = std::malloc(sizeof(Arena));
  if (block == nullptr || !give_to_this_thread(block)) {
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
  auto* arena = static_cast<Arena*>(block_of_this_thread());
  if (arena == nullptr) {
    if (!reserve()) throw std::bad_alloc();
    arena = static_cast<Arena*>(block_of_this_thread());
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
