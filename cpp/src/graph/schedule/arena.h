#pragma once

#include <cstddef>
#include <vector>

namespace lanewise::graph {

/// Memory that is in use from one moment to another, both included.
struct LiveRange {
  size_t bytes;
  size_t first;
  size_t last;
  size_t offset = 0;
};

/// Sets the offsets, aligned to 64 bytes, so that live ranges share memory unless their times meet.
/// Returns the bytes that they take together.
size_t place_live_ranges(std::vector<LiveRange*> live_ranges);

}  // namespace lanewise::graph
