#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lanewise {

/// The tightest limits of this process's cgroups (v1 or v2) and their ancestors.
struct CgroupLimits {
  std::optional<uint64_t> cpus;  ///< The quota in cores, rounded up.
  std::optional<uint64_t> memory_bytes;
};

/// `root` stands before /proc and /sys, so that tests can supply their own.
CgroupLimits read_cgroup_limits(const std::string& root = "");

/// The cores in the process's Affinity, or the cgroup's quota if that is lower. At least 1.
unsigned usable_cpu_count(const CgroupLimits& limits = read_cgroup_limits());

/// Physical memory, or the cgroup's limit if that is lower.
uint64_t usable_memory_bytes(const CgroupLimits& limits = read_cgroup_limits());

/// Of one core, as far as kernels should count on it.
int64_t level2_cache_bytes();

}  // namespace lanewise
