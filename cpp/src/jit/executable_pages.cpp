#include "jit/executable_pages.h"

#include <cerrno>
#include <cstring>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace lanewise::jit {

#ifdef __linux__

// Codes do not share a page: to add one, it would have to be made writable while others run in it.
ExecutablePages::ExecutablePages(const Bytes& code) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t size = (code.size() + page - 1) / page * page;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) return;
  char* const start = static_cast<char*>(pages);
  std::memcpy(start, code.data(), code.size());
  __builtin___clear_cache(start, start + code.size());
  if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) {
    is_refused_ = errno != ENOMEM;
    munmap(pages, size);
    return;
  }
  pages_ = pages;
  size_ = size;
}

ExecutablePages::~ExecutablePages() {
  if (pages_ != nullptr) munmap(pages_, size_);
}

#else

// Other systems have their own rules for generated code, which nothing here has been tested
// against.
ExecutablePages::ExecutablePages(const Bytes& /*code*/) : is_refused_(true) {}
ExecutablePages::~ExecutablePages() = default;

#endif

}  // namespace lanewise::jit
