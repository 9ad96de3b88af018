#pragma once

// What the command line asks for, and scopes that put the library's settings back.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lanewise/cpu_info.h"
#include "lanewise/scheduler.h"

namespace lanewise::test {

struct Options {
  std::vector<Isa> isas = CPUInfo::get().available_isas();
  int effort = 100;
  uint64_t seed = 0;
};

inline Options& options() {
  static Options chosen;
  return chosen;
}

/// How many of `count` random cases to run.
inline int scaled(int count) { return std::max(count * options().effort / 100, 1); }

class ScopedIsa {
 public:
  explicit ScopedIsa(Isa isa) { set_isa(isa); }
  ScopedIsa(const ScopedIsa&) = delete;
  ScopedIsa& operator=(const ScopedIsa&) = delete;
  ~ScopedIsa() { set_isa(saved_); }

 private:
  Isa saved_ = get_isa();
};

class ScopedThreads {
 public:
  explicit ScopedThreads(int count) { set_num_threads(count); }
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads() { set_num_threads(saved_); }

 private:
  int saved_ = get_num_threads();
};

}  // namespace lanewise::test
