#include "runtime/memory/weight_memory.h"

#include <algorithm>
#include <mutex>
#include <new>

#include "core/no_destructor.h"
#include "core/platform/aligned_malloc.h"
#include "core/platform/fork.h"
#include "kernels/common/block_sizes.h"
#include "runtime/memory/pages.h"

namespace lanewise {
namespace {

// Of address space: a page is only taken when it is first written.
constexpr size_t kChunkBytes = size_t{32} << 20;
constexpr size_t kLargestWeights = size_t{1} << 60;

/// The chunk that is being handed out. It lives only as long as its parts do.
struct Chunk {
  std::weak_ptr<std::byte> memory;
  size_t used = 0;
};

NoDestructor<Chunk> current_chunk;
std::mutex chunk_mutex;
const HeldAcrossFork<chunk_mutex> kChunkForkHandlers;

WeightMemory map_chunk(size_t bytes) {
  // Weights are read in order, and gain nothing from huge pages. In a virtual machine that hands
  // its free ones back to the host, they made loading three times slower.
  auto* pages = static_cast<std::byte*>(map_pages(bytes, false));
  if (pages == nullptr) throw std::bad_alloc();
  return {pages, [bytes](std::byte* mapped) { unmap_pages(mapped, bytes); }};
}

}  // namespace

WeightMemory allocate_weights(size_t bytes) {
  if (bytes > kLargestWeights) throw std::bad_alloc();
  if (bytes < kLargeWeightBytes) {
    std::byte* const memory = aligned_malloc(bytes);
    if (memory == nullptr) throw std::bad_alloc();
    return {memory, aligned_free};
  }
  if (bytes > kChunkBytes / 4)
    return map_chunk(round_up(static_cast<int64_t>(bytes), kLargeWeightBytes));

  Chunk& chunk = current_chunk.get([] { return Chunk(); });
  const std::scoped_lock lock(chunk_mutex);
  WeightMemory whole = chunk.used + bytes <= kChunkBytes ? chunk.memory.lock() : nullptr;
  if (!whole) {
    whole = map_chunk(kChunkBytes);
    chunk = {whole, 0};
  }
  const size_t offset = chunk.used;
  chunk.used += round_up(static_cast<int64_t>(bytes), kCacheLineBytes);
  return part_of(whole, offset, bytes);
}

WeightMemory part_of(const WeightMemory& whole, size_t offset, size_t bytes) {
  return {whole.get() + offset, [held = whole, bytes](std::byte* part) mutable {
            discard_pages(part, bytes);
            held.reset();  // A weak pointer to the part would keep this function alive.
          }};
}

}  // namespace lanewise
