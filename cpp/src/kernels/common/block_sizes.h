#pragma once

#include <cstdint>

namespace lanewise {

constexpr int64_t kCacheLineBytes = 64;
/// Blocks of a multiple of this many elements leave no vector partly filled, on any ISA.
constexpr int64_t kWidestVector = 64;

/// A row of this many elements spends more time in micro-kernels than between them.
constexpr int64_t kRowWorthACall = 256;

/// `count` less its remainder by `unit`, unless that would leave nothing.
constexpr int64_t round_down(int64_t count, int64_t unit) {
  return count >= unit ? count - (count % unit) : count;
}

constexpr int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

constexpr int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

}  // namespace lanewise
