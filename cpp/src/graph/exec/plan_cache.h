#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "core/lru_cache.h"
#include "core/platform/pinned_isa.h"
#include "graph/exec/plan.h"
#include "graph/exec/region.h"
#include "lanewise/cpu_info.h"
#include "lanewise/detail/inline_vector.h"

namespace lanewise::graph {

/// A list of numbers by which something is cached.
class Key {
 public:
  /// Takes back, in order, what was added.
  class Reader {
   public:
    explicit Reader(const Key& key) : next_(key.words_.begin()) {}

    int64_t number() { return *next_++; }
    Layout layout() {
      const auto type = static_cast<DataType>(number());
      const int64_t offset = number();
      Layout made{type, {}, {}, offset};
      for (int64_t left = number(); left > 0; --left) {
        made.shape.push_back(number());
        made.strides.push_back(number());
      }
      return made;
    }

   private:
    const int64_t* next_;
  };

  template <class... Numbers>
  void add(Numbers... numbers) {
    int64_t* next = words_.extend(sizeof...(numbers));
    ((*next++ = static_cast<int64_t>(numbers)), ...);
  }
  void add_layout(const Layout& layout) {
    add(layout.type, layout.offset, layout.shape.size());
    for (size_t axis = 0; axis < layout.shape.size(); ++axis)
      add(layout.shape[axis], layout.strides[axis]);
  }
  void add_bytes(const void* bytes, size_t size) {
    add(size);
    const size_t count = (size / sizeof(int64_t)) + 1;
    int64_t* const words = words_.extend(count);
    words[count - 1] = 0;
    std::memcpy(words, bytes, size);
  }
  void clear() { words_.clear(); }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.begin()), words_.size() * sizeof(int64_t)};
  }

 private:
  detail::InlineVector<int64_t, 64> words_;
};

/// The plans that were used last, up to a limit in bytes. Thread-safe.
class PlanCache {
 public:
  explicit PlanCache(size_t limit) : plans_(limit) {}

  /// Calls `make()` unless a plan is kept for this key, to which it adds the ISA of the moment.
  template <class Make>
  std::shared_ptr<const Plan> plan_for(Key& key, Make make) {
    const Isa isa = get_isa();
    key.add(isa);
    if (auto found = plans_.find(key.bytes())) return found;
    const PinnedIsa pinned(isa);
    std::shared_ptr<const Plan> plan = make();
    plans_.add(key.bytes(), plan, plan->memory_bytes());
    return plan;
  }

  void clear() { plans_.clear(); }

 private:
  LruCache<Plan> plans_;
};

}  // namespace lanewise::graph
