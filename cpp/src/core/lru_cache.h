#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace lanewise {

/// Keeps what was used last, up to a limit in bytes. Thread-safe.
///
/// No value dies under its lock, so nothing there calls Python. If only threads with the GIL use
/// it, `os.fork` never finds that held. Any other cache must be given a mutex that is held across
/// `fork`, or be abandoned in the child.
template <class Value>
class LruCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit LruCache(size_t limit, std::mutex* shared = nullptr)
      : limit_(limit), mutex_(shared != nullptr ? *shared : own_mutex_) {}

  Pointer find(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  /// Gives the value that is now kept, which is another thread's if that came first.
  Pointer add(std::string_view key, const Pointer& value, size_t bytes) {
    // What is left here dies after the lock. If the index cannot grow, nothing has changed.
    Entries loose{{std::string(key), value, bytes + key.size()}};
    const std::scoped_lock lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) return found->second->value;
    index_.emplace(loose.front().key, loose.begin());
    entries_.splice(entries_.begin(), loose);
    bytes_ += entries_.front().bytes;
    while (bytes_ > limit_ && entries_.size() > 1) {
      bytes_ -= entries_.back().bytes;
      index_.erase(entries_.back().key);
      loose.splice(loose.begin(), entries_, std::prev(entries_.end()));
    }
    return value;
  }

  size_t size() const {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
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
  std::mutex own_mutex_;
  std::mutex& mutex_;
  Entries entries_;  // The most recently used first.
  std::unordered_map<std::string_view, typename Entries::iterator> index_;
  size_t bytes_ = 0;
};

}  // namespace lanewise
