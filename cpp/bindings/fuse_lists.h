#pragma once

// Lists for one call of a fused function, which go to the heap only when it has many arguments.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>

#include "numpy_api.h"

namespace lanewise::python {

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

/// Owns a reference to each item, so it must die with the GIL held.
class ObjectList {
 public:
  ObjectList() {}  // NOLINT(modernize-use-equals-default): as above.
  ObjectList(const ObjectList&) = delete;
  ObjectList& operator=(const ObjectList&) = delete;
  ~ObjectList() {
    for (PyObject* item : items_) Py_DECREF(item);
  }

  size_t size() const { return items_.size(); }
  py::handle operator[](size_t index) const { return items_[index]; }

  void push_back(py::handle item) {
    items_.push_back(item.ptr());
    item.inc_ref();
  }

  py::tuple tuple() const {
    py::tuple result(size());
    for (size_t i = 0; i < size(); ++i) result[i] = (*this)[i];
    return result;
  }

 private:
  InlineList<PyObject*, 16> items_;
};

/// An item of what is known to be a tuple that has it.
inline py::handle item_of(py::handle tuple, size_t index) {
  return PyTuple_GET_ITEM(tuple.ptr(), static_cast<Py_ssize_t>(index));
}

inline size_t size_of(py::handle tuple) { return PyTuple_GET_SIZE(tuple.ptr()); }

}  // namespace lanewise::python
