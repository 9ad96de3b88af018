#pragma once

// The most recently used answers of shape rules, for all threads.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "lanewise/primitive.h"
#include "lanewise/status.h"
#include "lanewise/tensor_desc.h"

namespace lanewise {

/// What a shape rule gave.
struct Inferred {
  /// Success, or NOT_KNOWN_UNTIL_RUN_TIME.
  Status status;
  std::vector<TensorDesc> outputs;
  AttrMap added_attrs;
};

using InferredPtr = std::shared_ptr<const Inferred>;

inline constexpr size_t kInferCacheEntries = 1024;
/// A question or an answer with a longer Fingerprint, such as one with a large tensor, is not kept.
inline constexpr size_t kInferCacheEntryBytes = 4096;

/// Null on a miss.
InferredPtr find_inferred(const std::string& key);
void keep_inferred(const std::string& key, const InferredPtr& answer);
size_t infer_cache_size();

}  // namespace lanewise
