#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "fuse/support/inline_list.h"
#include "fuse/support/layout.h"

namespace lanewise::python {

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
  InlineList<int64_t, 64> words_;
};

/// Keeps what was used last, up to a limit in bytes. Thread-safe.
///
/// Nothing under its lock calls Python, so `os.fork` never finds that held.
template <class Value>
class Cache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit Cache(size_t limit) : limit_(limit) {}

  Pointer find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key.bytes());
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  /// Gives the value that is now kept, which is another thread's if that came first.
  Pointer add(const Key& key, const Pointer& value, size_t bytes) {
    Entries evicted;  // Dies after the lock, since it may hold Python objects.
    const std::scoped_lock lock(mutex_);
    if (const auto found = index_.find(key.bytes()); found != index_.end())
      return found->second->value;
    entries_.push_front({std::string(key.bytes()), value, bytes + key.bytes().size()});
    index_.emplace(entries_.front().key, entries_.begin());
    bytes_ += entries_.front().bytes;
    while (bytes_ > limit_ && entries_.size() > 1) {
      bytes_ -= entries_.back().bytes;
      index_.erase(entries_.back().key);
      evicted.splice(evicted.begin(), entries_, std::prev(entries_.end()));
    }
    return value;
  }

  void clear() {
    Entries evicted;
    const std::scoped_lock lock(mutex_);
    index_.clear();
    evicted.swap(entries_);
    bytes_ = 0;
  }

 private:
  struct Entry {
    std::string key;
    Pointer value;
    size_t bytes;
  };
  using Entries = std::list<Entry>;

  const size_t limit_;
  std::mutex mutex_;
  Entries entries_;  // The most recently used first.
  std::unordered_map<std::string_view, typename Entries::iterator> index_;
  size_t bytes_ = 0;
};

}  // namespace lanewise::python
