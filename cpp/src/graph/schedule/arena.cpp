#include "graph/schedule/arena.h"

#include <algorithm>
#include <cstdint>
#include <new>
#include <tuple>

#include "kernels/common/block_sizes.h"

namespace lanewise::graph {
namespace {

constexpr size_t kMostBytes = size_t{1} << 61;

size_t end_of(const LiveRange& live_range) {
  return round_up(static_cast<int64_t>(live_range.offset + live_range.bytes), kCacheLineBytes);
}

}  // namespace

size_t place_live_ranges(std::vector<LiveRange*> live_ranges) {
  // Among those that start together, the largest is the hardest to place.
  std::sort(live_ranges.begin(), live_ranges.end(), [](const LiveRange* a, const LiveRange* b) {
    return std::tie(a->first, b->bytes, a->last) < std::tie(b->first, a->bytes, b->last);
  });
  size_t total = 0;
  std::vector<const LiveRange*> held;  // By their offsets.
  for (LiveRange* next : live_ranges) {
    const auto has_ended = [next](const LiveRange* live_range) {
      return live_range->last < next->first;
    };
    held.erase(std::remove_if(held.begin(), held.end(), has_ended), held.end());
    next->offset = 0;
    auto above = held.begin();
    for (; above != held.end() && end_of(*next) > (*above)->offset; ++above)
      next->offset = end_of(**above);
    held.insert(above, next);
    total = std::max(total, end_of(*next));
    if (total > kMostBytes) throw std::bad_alloc();
  }
  return total;
}

}  // namespace lanewise::graph
