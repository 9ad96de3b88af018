#include "core/platform/system_limits.h"

#include <algorithm>
#include <string_view>

#include "core/no_destructor.h"
#include "core/platform/affinity.h"
#include "core/platform/environment.h"
#include "core/platform/text_files.h"

#if __has_include(<unistd.h>)
#include <unistd.h>
#include <cstdlib>
#endif

namespace lanewise {
namespace {

bool lists(std::string_view comma_separated, std::string_view item) {
  const Words items = split(comma_separated, ",");
  return std::find(items.begin(), items.end(), item) != items.end();
}

/// The nth number in a file. "max" and "-1", which mean no limit, give nothing.
std::optional<uint64_t> read_count(const std::string& path, size_t nth = 0) {
  const Words words = split(read_file(path), " \n");
  return nth < words.size() ? parse_count(words[nth]) : std::nullopt;
}

/// The number after a key, in a file that has one such pair on each line.
std::optional<uint64_t> read_entry(const std::string& path, std::string_view key) {
  const Words words = split(read_file(path), " \n");
  const auto found = std::find(words.begin(), words.end(), key);
  return words.end() - found >= 2 ? parse_count(found[1]) : std::nullopt;
}

/// A path of mountinfo, which writes a space, a tab, a newline and a backslash as `\ooo`.
std::string unescaped(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    const std::string digits = path.substr(at + 1, 3);
    if (digits.size() == 3 && digits.find_first_not_of("01234567") == std::string::npos) {
      path.replace(at, 4, 1, static_cast<char>(std::stoi(digits, nullptr, 8)));
    }
  }
  return path;
}

/// The names that lead from a mounted group down to `group`; nothing unless it is an ancestor.
std::optional<Words> path_between(const std::string& mounted, const std::string& group) {
  const Words from = split(mounted, "/");
  const Words to = split(group, "/");
  // In a cgroup namespace, paths start at its root, and ".." leads out of it by unknown names.
  const auto leads_out = [](const Words& names) {
    return std::count(names.begin(), names.end(), "..");
  };
  if (leads_out(from) > leads_out(to))
    return from.back() == ".." ? std::optional(Words()) : std::nullopt;
  const auto [from_end, rest] = std::mismatch(from.begin(), from.end(), to.begin(), to.end());
  if (from_end != from.end() || leads_out(from) < leads_out(to)) return std::nullopt;
  return Words(rest, to.end());
}

/// The folders of this process's cgroup and its ancestors, as far up as they are mounted.
/// An empty `controller` means the v2 hierarchy.
Words cgroup_folders(const std::string& root, std::string_view controller) {
  std::optional<std::string> group;
  for (const std::string& line : split(read_file(root + "/proc/self/cgroup"), "\n")) {
    const Words fields = split(line, ":");  // hierarchy:controllers:path
    if (fields.size() >= 3 && (fields[1] == controller || lists(fields[1], controller))) {
      group = line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  if (!group) return {};

  Words folders;
  for (const std::string& line : split(read_file(root + "/proc/self/mountinfo"), "\n")) {
    // id parent device mounted-root mount-point ... - type source options
    const Words fields = split(line, " ");
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (controller.empty() ? type != "cgroup2"
                           : type != "cgroup" || !lists(fields.back(), controller)) {
      continue;
    }
    // A container often mounts only its own part of the hierarchy.
    const std::optional<Words> names = path_between(unescaped(fields[3]), *group);
    if (!names) continue;
    folders.push_back(root + unescaped(fields[4]));
    for (const std::string& name : *names) folders.push_back(folders.back() + "/" + name);
  }
  return folders;
}

void tighten(std::optional<uint64_t>& limit, std::optional<uint64_t> other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}

std::optional<uint64_t> cores(std::optional<uint64_t> quota, std::optional<uint64_t> period) {
  if (!quota || !period || *period == 0) return std::nullopt;
  return (*quota / *period) + (*quota % *period != 0 ? 1 : 0);
}

uint64_t physical_memory_bytes() {
#ifdef _SC_PHYS_PAGES
  if (const int64_t pages = sysconf(_SC_PHYS_PAGES); pages > 0)
    return pages * sysconf(_SC_PAGESIZE);
#endif
  return UINT64_MAX;
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  for (const std::string& folder : cgroup_folders(root, "")) {
    tighten(limits.cpus,
            cores(read_count(folder + "/cpu.max"), read_count(folder + "/cpu.max", 1)));
    tighten(limits.memory_bytes, read_count(folder + "/memory.max"));
    // Past this one, the process is throttled rather than killed.
    tighten(limits.memory_bytes, read_count(folder + "/memory.high"));
  }
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    tighten(limits.cpus, cores(read_count(folder + "/cpu.cfs_quota_us"),
                               read_count(folder + "/cpu.cfs_period_us")));
  }
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    tighten(limits.memory_bytes, read_count(folder + "/memory.limit_in_bytes"));
    // This one also covers the ancestors that are not mounted.
    tighten(limits.memory_bytes, read_entry(folder + "/memory.stat", "hierarchical_memory_limit"));
  }
  return limits;
}

unsigned usable_cpu_count(const CgroupLimits& limits) {
  const uint64_t count = std::min<uint64_t>(Affinity().count(), limits.cpus.value_or(UINT64_MAX));
  return std::max(static_cast<unsigned>(count), 1U);
}

uint64_t usable_memory_bytes(const CgroupLimits& limits) {
  return std::min(physical_memory_bytes(), limits.memory_bytes.value_or(UINT64_MAX));
}

int64_t level2_cache_bytes() {
  static NoDestructor<int64_t> bytes;
  return bytes.get([] {
    const std::string text = read_file("/sys/devices/system/cpu/cpu0/cache/index2/size");
    const int64_t kibibytes = text.empty() ? 512 : std::strtoll(text.c_str(), nullptr, 10);
    // A larger one is shared by several cores, and larger blocks would outgrow the scratch memory.
    return std::clamp<int64_t>(kibibytes, 256, 1280) * 1024;
  });
}

}  // namespace lanewise
