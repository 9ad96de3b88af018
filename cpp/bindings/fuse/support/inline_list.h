#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>

namespace lanewise::python {

/// A list that goes to the heap only once it is long.
template <class T, size_t kInline>
class InlineList {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  InlineList() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the items.
  InlineList(const InlineList&) = delete;
  InlineList& operator=(const InlineList&) = delete;
  ~InlineList() = default;

  size_t size() const { return size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  const T& operator[](size_t index) const { return items_[index]; }

  /// Adds items for the caller to fill.
  T* extend(size_t count) {
    if (size_ + count > capacity_) grow(2 * (size_ + count));
    size_ += count;
    return items_ + size_ - count;
  }
  void push_back(T item) { *extend(1) = item; }
  void clear() { size_ = 0; }

 private:
  [[gnu::noinline]] void grow(size_t capacity) {
    auto larger = std::make_unique<T[]>(capacity);
    std::copy_n(items_, size_, larger.get());
    heap_ = std::move(larger);
    items_ = heap_.get();
    capacity_ = capacity;
  }

  T inline_[kInline];
  T* items_ = inline_;
  size_t size_ = 0;
  size_t capacity_ = kInline;
  std::unique_ptr<T[]> heap_;
};

}  // namespace lanewise::python
