#include "runtime/memory/buffer_cache.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <new>
#include <thread>

#include "core/no_destructor.h"
#include "core/platform/aligned_malloc.h"
#include "core/platform/environment.h"
#include "core/platform/fork.h"
#include "core/platform/system_limits.h"
#include "lanewise/tensor.h"
#include "runtime/memory/pages.h"
#include "runtime/threads/background.h"

namespace lanewise {
namespace {

// Below this, malloc reuses memory well enough itself.
constexpr size_t kSmallestCached = size_t{96} << 10;
constexpr size_t kLargestBuffer = size_t{1} << 62;
// What an idle process keeps. Beyond it, a buffer goes once it has been unused for so many ticks.
constexpr size_t kIdleBytes = size_t{32} << 20;
constexpr std::chrono::milliseconds kTick{250};
constexpr uint64_t kIdleTicks = 5;

/// Rounds up by at most an eighth, or 64 KiB, so that similar sizes can share buffers.
size_t size_class(size_t bytes) {
  size_t unit = size_t{64} << 10;
  while (unit * 16 <= bytes) unit *= 2;
  // A buffer's tail gets a huge page only if it fills one.
  if (bytes >= 2 * kHugePageBytes) unit = std::max(unit, kHugePageBytes);
  return (bytes + unit - 1) / unit * unit;
}

/// NumPy's switch, which holds for our results as for its own. It is not ours to refuse.
bool huge_pages_are_wanted() {
  const auto text = environment_text("NUMPY_MADVISE_HUGEPAGE");
  return !text || parse_count(*text) != uint64_t{0};
}

class BufferCache;
NoDestructor<BufferCache> buffer_cache;
std::mutex cache_mutex;

class BufferCache {
 public:
  static BufferCache& get() {
    return buffer_cache.get([] { return BufferCache(default_limit()); });
  }

  /// The most recently freed buffer of this size, which the CPU's caches may still hold; or null.
  void* take(size_t bytes) {
    const std::lock_guard lock(cache_mutex);
    for (size_t i = count_; i-- > 0;) {
      if (entries_[i].bytes == bytes) return remove(i);
    }
    return nullptr;
  }

  void* map(size_t bytes) const { return map_pages(bytes, asks_for_huge_pages_); }

  void keep(void* buffer, size_t bytes) {
    std::unique_lock lock(cache_mutex);
    if (bytes > limit_) {
      lock.unlock();
      return unmap_pages(buffer, bytes);
    }
    shrink_to(limit_ - bytes, kMaxEntries - 1);
    entries_[count_++] = {buffer, bytes, ticks_};
    held_ += bytes;
    if (held_ <= kIdleBytes || has_trimmer_) return;
    has_trimmer_ = true;
    // Starting a thread takes the allocator's locks, which `fork` may take before ours.
    lock.unlock();
    if (start_in_background(trim_until_small, this)) return;
    lock.lock();
    has_trimmer_ = false;
    shrink_to(kIdleBytes, kMaxEntries);
  }

  /// For a child of `fork`, with the lock held. It has no trimmer, and the buffers are of no use to
  /// it: each page would be copied when it is written.
  void start_afresh() {
    has_trimmer_ = false;
    shrink_to(0, 0);
  }

  void set_limit(size_t bytes) {
    const std::lock_guard lock(cache_mutex);
    limit_ = bytes;
    shrink_to(bytes, kMaxEntries);
  }

  void clear() {
    const std::lock_guard lock(cache_mutex);
    shrink_to(0, 0);
  }

  CacheState state() {
    const std::lock_guard lock(cache_mutex);
    return {limit_, held_};
  }

 private:
  static constexpr size_t kMaxEntries = 256;

  struct Entry {
    void* buffer;
    size_t bytes;
    uint64_t freed_at;  ///< In ticks.
  };

  explicit BufferCache(size_t limit) : limit_(limit) {}

  static size_t default_limit() {
    if (const auto limit = environment_count("LANEWISE_CACHE_LIMIT", 0, SIZE_MAX)) return *limit;
    return std::min<uint64_t>(size_t{256} << 20, usable_memory_bytes() / 16);
  }

  /// The trimmer: a thread that lives only while the cache holds more than an idle process may.
  static void* trim_until_small(void* cache) {
    do {
      std::this_thread::sleep_for(kTick);
    } while (static_cast<BufferCache*>(cache)->tick());
    return nullptr;
  }

  /// Returns whether another tick is needed.
  bool tick() {
    const std::lock_guard lock(cache_mutex);
    ++ticks_;
    while (held_ > kIdleBytes && ticks_ - entries_[0].freed_at >= kIdleTicks) {
      shrink_to(held_, count_ - 1);
    }
    has_trimmer_ = held_ > kIdleBytes;
    return has_trimmer_;
  }

  void* remove(size_t index) {
    const Entry entry = entries_[index];
    std::copy(entries_ + index + 1, entries_ + count_, entries_ + index);
    --count_;
    held_ -= entry.bytes;
    return entry.buffer;
  }

  void shrink_to(size_t bytes, size_t entries) {
    while (held_ > bytes || count_ > entries) {
      const size_t oldest_bytes = entries_[0].bytes;
      unmap_pages(remove(0), oldest_bytes);
    }
  }

  Entry entries_[kMaxEntries] = {};  // Oldest first.
  size_t count_ = 0;
  size_t held_ = 0;
  size_t limit_;
  uint64_t ticks_ = 0;
  bool has_trimmer_ = false;
  const bool asks_for_huge_pages_ = huge_pages_are_wanted();
};

using CacheLock = HeldAcrossFork<cache_mutex>;

void unlock_in_child() {
  if (BufferCache* cache = buffer_cache.if_made()) cache->start_afresh();
  CacheLock::unlock();
}

const ForkHandlers kForkHandlers(CacheLock::lock, CacheLock::unlock, unlock_in_child);

void* try_acquire(size_t bytes) {
  if (bytes < kSmallestCached) return aligned_malloc(bytes);
  BufferCache& cache = BufferCache::get();
  void* kept = cache.take(size_class(bytes));
  return kept != nullptr ? kept : cache.map(size_class(bytes));
}

}  // namespace

void* acquire_buffer(size_t bytes) {
  if (bytes <= kLargestBuffer) {
    if (void* buffer = try_acquire(bytes)) return buffer;
    empty_cache();
    if (void* buffer = try_acquire(bytes)) return buffer;
  }
  throw std::bad_alloc();
}

void release_buffer(void* buffer, size_t bytes) noexcept {
  if (bytes >= kSmallestCached) return BufferCache::get().keep(buffer, size_class(bytes));
  aligned_free(buffer);
}

CacheState cache_state() { return BufferCache::get().state(); }

void set_cache_limit(size_t bytes) { BufferCache::get().set_limit(bytes); }

void empty_cache() { BufferCache::get().clear(); }

}  // namespace lanewise
