#pragma once

#include <cstddef>
#include <vector>

namespace lanewise::graph {

/// Memory that is in use from one moment to another, both included.
struct Lease {
  size_t bytes;
  size_t first;
  size_t last;
  size_t offset = 0;
};

/// Sets the offsets, aligned to 64 bytes, so that leases share memory unless their times meet.
/// Returns the bytes that they take together.
size_t place_leases(std::vector<Lease*> leases);

}  // namespace lanewise::graph
