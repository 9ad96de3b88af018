#pragma once

#include <cstddef>

#include "jit/ir/convention.h"
#include "jit/ir/target.h"

namespace lanewise::jit {

/// A private copy of machine code. Its pages are writable until they are filled, and executable
/// from then on, never both.
class ExecutablePages {
 public:
  explicit ExecutablePages(const Bytes& code);
  ExecutablePages(const ExecutablePages&) = delete;
  ExecutablePages& operator=(const ExecutablePages&) = delete;
  ~ExecutablePages();

  /// Null if the system gave no such pages.
  Entry entry() const { return reinterpret_cast<Entry>(pages_); }
  size_t size() const { return size_; }
  /// Whether that was by policy, and not for lack of memory.
  bool is_refused() const { return is_refused_; }

 private:
  void* pages_ = nullptr;
  size_t size_ = 0;
  bool is_refused_ = false;
};

}  // namespace lanewise::jit
