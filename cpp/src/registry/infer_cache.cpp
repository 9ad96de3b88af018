#include "registry/infer_cache.h"

#include <list>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "core/no_destructor.h"
#include "core/platform/fork.h"
#include "registry/fingerprint.h"

namespace lanewise {
namespace {

struct Entry {
  std::string key;
  InferredPtr answer;
};

std::mutex cache_mutex;
const HeldAcrossFork<cache_mutex> kCacheForkHandlers;

struct InferCache {
  static InferCache& get() {
    static NoDestructor<InferCache> cache;
    return cache.get([] { return InferCache(); });
  }

  std::list<Entry> by_recency;  ///< The most recent first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key;
};

bool is_small(const Inferred& answer) {
  Fingerprint fingerprint(kInferCacheEntryBytes);
  for (const TensorDesc& output : answer.outputs) fingerprint.add(output);
  fingerprint.add(answer.added_attrs);
  return fingerprint.is_complete();
}

}  // namespace

InferredPtr find_inferred(const std::string& key) {
  InferCache& cache = InferCache::get();
  const std::scoped_lock lock(cache_mutex);
  const auto found = cache.by_key.find(key);
  if (found == cache.by_key.end()) return nullptr;
  cache.by_recency.splice(cache.by_recency.begin(), cache.by_recency, found->second);
  return found->second->answer;
}

void keep_inferred(const std::string& key, InferredPtr answer) {
  if (!is_small(*answer)) return;
  // What is left here dies after the lock is released: freeing a tensor takes the buffer cache's
  // lock, and `fork` takes the two in either order.
  std::list<Entry> loose{{key, std::move(answer)}};
  InferCache& cache = InferCache::get();
  const std::scoped_lock lock(cache_mutex);
  if (!cache.by_key.emplace(loose.front().key, loose.begin()).second) return;
  cache.by_recency.splice(cache.by_recency.begin(), loose);
  if (cache.by_recency.size() > kInferCacheEntries) {
    cache.by_key.erase(cache.by_recency.back().key);
    loose.splice(loose.begin(), cache.by_recency, std::prev(cache.by_recency.end()));
  }
}

size_t infer_cache_size() {
  InferCache& cache = InferCache::get();
  const std::scoped_lock lock(cache_mutex);
  return cache.by_recency.size();
}

}  // namespace lanewise
