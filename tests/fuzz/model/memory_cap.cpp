// ASan's allocator ends the process where it could throw, so the linker's --wrap sends the
// library's calls here first. The names are those of operator new and of its aligned form.

#include "memory_cap.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <new>

namespace {

size_t largest = SIZE_MAX;

}  // namespace

lanewise::fuzz::MemoryCap::MemoryCap(size_t bytes) { largest = bytes; }
lanewise::fuzz::MemoryCap::~MemoryCap() { largest = SIZE_MAX; }

extern "C" {

void* __real__Znwm(size_t bytes);
void* __real__ZnwmSt11align_val_t(size_t bytes, std::align_val_t alignment);
void* __real_mmap(void* place, size_t bytes, int access, int flags, int file, off_t offset);

void* __wrap__Znwm(size_t bytes) {
  if (bytes > largest) throw std::bad_alloc();
  return __real__Znwm(bytes);
}

void* __wrap__ZnwmSt11align_val_t(size_t bytes, std::align_val_t alignment) {
  if (bytes > largest) throw std::bad_alloc();
  return __real__ZnwmSt11align_val_t(bytes, alignment);
}

void* __wrap_mmap(void* place, size_t bytes, int access, int flags, int file, off_t offset) {
  if (bytes <= largest) return __real_mmap(place, bytes, access, flags, file, offset);
  errno = ENOMEM;
  return MAP_FAILED;
}

}  // extern "C"
