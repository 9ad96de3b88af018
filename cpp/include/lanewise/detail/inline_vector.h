#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <new>
#include <utility>

namespace lanewise::detail {

/// A vector that goes to the heap only past `kInline` items, so that a small call allocates
/// nothing.
template <class T, size_t kInline>
class InlineVector {
 public:
  InlineVector() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the storage.
  InlineVector(std::initializer_list<T> items) { append(items.begin(), items.size()); }
  InlineVector(const InlineVector& other) { append(other.items_, other.size_); }
  InlineVector(InlineVector&& other) noexcept { take(other); }
  InlineVector& operator=(InlineVector other) noexcept {
    release();
    take(other);
    return *this;
  }
  ~InlineVector() { release(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  /// The arguments must not refer to its own items, which may move.
  template <class... Arguments>
  T& emplace_back(const Arguments&... arguments) {
    new (static_cast<void*>(room_for(1))) T{arguments...};
    return items_[size_++];
  }
  void push_back(const T& item) { emplace_back(item); }
  void append(const T* items, size_t count) {
    T* added = room_for(count);
    for (size_t i = 0; i < count; ++i) new (static_cast<void*>(added + i)) T(items[i]);
    size_ += count;
  }
  /// Adds items for the caller to fill.
  T* extend(size_t count) {
    T* added = room_for(count);
    std::uninitialized_default_construct_n(added, count);
    size_ += count;
    return added;
  }
  void erase(size_t index) {
    std::move(items_ + index + 1, end(), items_ + index);
    truncate(size_ - 1);
  }
  void truncate(size_t size) {
    std::destroy(items_ + size, end());
    size_ = size;
  }
  void clear() { truncate(0); }

 private:
  T* inline_items() { return reinterpret_cast<T*>(storage_); }

  T* room_for(size_t count) {
    if (size_ + count > capacity_) grow(2 * (size_ + count));
    return end();
  }
  [[gnu::noinline]] void grow(size_t capacity) {
    T* larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), larger);
    release();
    items_ = larger;
    capacity_ = capacity;
  }
  void release() {
    std::destroy(begin(), end());
    if (capacity_ > kInline) std::allocator<T>().deallocate(items_, capacity_);
  }
  void take(InlineVector& other) {
    size_ = other.size_;
    capacity_ = std::exchange(other.capacity_, kInline);
    items_ =
        capacity_ > kInline ? std::exchange(other.items_, other.inline_items()) : inline_items();
    if (capacity_ > kInline) other.size_ = 0;
    std::uninitialized_move(other.begin(), other.end(), items_);
    other.clear();
  }

  T* items_ = inline_items();
  size_t size_ = 0;
  size_t capacity_ = kInline;
  alignas(T) std::byte storage_[kInline * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};

}  // namespace lanewise::detail
