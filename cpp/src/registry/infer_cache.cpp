#include "registry/infer_cache.h"

#include <mutex>

#include "core/lru_cache.h"
#include "core/no_destructor.h"
#include "core/platform/fork.h"
#include "registry/fingerprint.h"

namespace lanewise {
namespace {

std::mutex cache_mutex;
const HeldAcrossFork<cache_mutex> kCacheForkHandlers;

LruCache<Inferred>& infer_cache() {
  static NoDestructor<LruCache<Inferred>> cache;
  return cache.get(
      [] { return LruCache<Inferred>(kInferCacheEntries * kInferCacheEntryBytes, &cache_mutex); });
}

bool is_small(const Inferred& answer) {
  Fingerprint fingerprint(kInferCacheEntryBytes);
  for (const TensorDesc& output : answer.outputs) fingerprint.add(output);
  fingerprint.add(answer.added_attrs);
  return fingerprint.is_complete();
}

}  // namespace

InferredPtr find_inferred(const std::string& key) { return infer_cache().find(key); }

void keep_inferred(const std::string& key, const InferredPtr& answer) {
  // Every entry counts the same, its key included.
  if (is_small(*answer)) infer_cache().add(key, answer, kInferCacheEntryBytes - key.size());
}

size_t infer_cache_size() { return infer_cache().size(); }

}  // namespace lanewise
