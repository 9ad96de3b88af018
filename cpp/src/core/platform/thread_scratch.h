#pragma once

// Working memory that is too large for a small stack. Each thread has an arena on the heap, made on
// first use and freed when the thread ends.

#include <cstddef>

namespace lanewise {

/// Bytes of this thread's arena, 64-byte aligned and not cleared. Make it a local variable or a
/// member of one: those of a thread must end in the reverse order of their making.
class ThreadScratch {
 public:
  /// Throws std::bad_alloc if the thread has no arena and cannot get one.
  explicit ThreadScratch(size_t bytes);
  ThreadScratch(const ThreadScratch&) = delete;
  ThreadScratch& operator=(const ThreadScratch&) = delete;
  ~ThreadScratch();

  // Always inlined, since an object that is compiled for one ISA may export no copy of them.
  [[gnu::always_inline]] std::byte* data() const { return data_; }
  template <class T>
  [[gnu::always_inline]] T* as() const {
    return reinterpret_cast<T*>(data_);
  }
  /// Makes this thread's arena ahead of its use. False if there is no memory for it.
  static bool reserve() noexcept;

 private:
  struct Arena;

  Arena* arena_ = nullptr;  ///< Null if the bytes did not fit, and came from the heap.
  std::byte* data_ = nullptr;
};

}  // namespace lanewise
