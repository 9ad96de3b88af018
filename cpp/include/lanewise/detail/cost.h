#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace lanewise::detail {

/// What some work takes. It decides what is shared among threads, stored, or put in a table.
struct Cost {
  /// About two microseconds from L2: twice what it costs to hand work to a spinning thread.
  static constexpr double kWorthAThread = 128 * 1024;

  /// As the bytes that could be streamed meanwhile. Memory and arithmetic overlap, so the slower
  /// of the two decides.
  double time() const { return std::max(bytes, operations / 2); }
  /// Whether it is done before another thread could help.
  bool is_brief() const { return time() < 2 * kWorthAThread; }
  /// The fewest of its `iterations` that are worth a thread.
  size_t least_of(int64_t iterations) const {
    const double share = kWorthAThread / std::max(time(), 1.0);
    return static_cast<size_t>(std::clamp(share * static_cast<double>(iterations), 1.0, 0x1p62));
  }

  Cost& operator+=(const Cost& other) {
    bytes += other.bytes;
    operations += other.operations;
    return *this;
  }
  Cost operator*(int64_t count) const {
    return {bytes * static_cast<double>(count), operations * static_cast<double>(count)};
  }

  /// Loaded and stored.
  double bytes = 0;
  /// Additions, or their worth in other arithmetic, each counted for every byte of its result.
  double operations = 0;
};

}  // namespace lanewise::detail
