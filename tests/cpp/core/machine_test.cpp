// What the library finds out about the processor, the container and the environment.

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/platform/cpu_features.h"
#include "core/platform/environment.h"
#include "core/platform/system_limits.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

namespace fs = std::filesystem;

/// The limits on a machine that has these files alone.
CgroupLimits limits_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  std::string root = fs::temp_directory_path() / "lanewise-XXXXXX";
  REQUIRE(mkdtemp(root.data()));
  for (const auto& [name, text] : files) {
    fs::create_directories(fs::path(root + name).parent_path());
    std::ofstream(root + name) << text;
  }
  const CgroupLimits limits = read_cgroup_limits(root);
  fs::remove_all(root);
  return limits;
}

constexpr const char* kVersion2Mounts =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /cg rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST_CASE("an x86 ISA needs its feature bits, and registers that the system saves") {
  // SSE3, SSSE3, FMA, SSE4.1, SSE4.2, POPCNT, OSXSAVE, AVX and F16C.
  constexpr uint32_t kLeaf1 = 0x38981201;
  constexpr uint32_t kAvx2 = 0x20;
  constexpr uint32_t kAvx512 = 0xC0030020;  // With F, DQ, BW and VL.
  CHECK(widest_isa({kLeaf1, kAvx512, 0xE7}) == Isa::AVX512);
  CHECK(widest_isa({kLeaf1, kAvx512, 0x07}) == Isa::AVX2);
  CHECK(widest_isa({kLeaf1, kAvx512, 0x03}) == Isa::SSE);
  CHECK(widest_isa({kLeaf1, kAvx2, 0x07}) == Isa::AVX2);
  CHECK(widest_isa({kLeaf1, kAvx2, 0x03}) == Isa::SSE);
  CHECK(widest_isa({kLeaf1, 0, 0x07}) == Isa::SSE);
  for (const int bit : {16, 17, 30, 31}) {
    CHECK(widest_isa({kLeaf1, kAvx512 ^ (1U << bit), 0xE7}) == Isa::AVX2);
  }
  for (const int bit : {12, 20, 23, 27, 28, 29}) {
    CHECK(widest_isa({kLeaf1 ^ (1U << bit), kAvx512, 0xE7}) == Isa::SSE);
  }
  CHECK(widest_isa({0x201, 0, 0}) == Isa::SCALAR);
}

TEST_CASE("set_isa takes the available ISAs alone") {
  const ScopedIsa restored(get_isa());
  const std::vector<Isa>& available = CPUInfo::get().available_isas();
  CHECK(available.back() == Isa::SCALAR);
  for (const Isa isa : kAllIsas) {
    const Status status = thrown_by([&] { set_isa(isa); });
    const bool is_available = std::count(available.begin(), available.end(), isa) == 1;
    CHECK(static_cast<bool>(status) == is_available);
    CHECK((get_isa() == isa) == is_available);
  }
}

TEST_CASE("cgroup v2 limits are the tightest of a group and its ancestors") {
  const CgroupLimits limits = limits_with({{"/proc/self/cgroup", "0::/pod/a:b\n"},
                                           {"/proc/self/mountinfo", kVersion2Mounts},
                                           {"/cg/pod/cpu.max", "150000 100000\n"},
                                           {"/cg/pod/memory.max", "max\n"},
                                           {"/cg/pod/a:b/cpu.max", "800000 100000\n"},
                                           {"/cg/pod/a:b/memory.max", "4096\n"},
                                           {"/cg/other/cpu.max", "100000 100000\n"}});
  CHECK(limits.cpus == 2U);
  CHECK(limits.memory_bytes == 4096U);
}

TEST_CASE("cgroup v1 limits are found where a container mounts its own group") {
  const CgroupLimits limits =
      limits_with({{"/proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/box/1\n3:memory:/box/1/in\n"},
                   {"/proc/self/mountinfo",
                    "31 22 0:27 /box/1 /cpu ro master:3 - cgroup cgroup rw,cpu,cpuacct\n"
                    "32 22 0:28 /box/1 /memory ro - cgroup cgroup rw,memory\n"},
                   {"/cpu/cpu.cfs_quota_us", "300000\n"},
                   {"/cpu/cpu.cfs_period_us", "100000\n"},
                   {"/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                   {"/memory/in/memory.limit_in_bytes", "8192\n"}});
  CHECK(limits.cpus == 3U);
  CHECK(limits.memory_bytes == 8192U);
}

TEST_CASE("cgroup v1 tells the memory limit of an ancestor that is not mounted") {
  const auto limit_from = [](const char* statistics) {
    return limits_with({{"/proc/self/cgroup", "3:memory:/task/box\n"},
                        {"/proc/self/mountinfo", "32 22 0:28 /task/box /m ro - cgroup x rw,memory"},
                        {"/m/memory.limit_in_bytes", "65536\n"},
                        {"/m/memory.stat", statistics}})
        .memory_bytes;
  };
  CHECK(limit_from("rss 1\nhierarchical_memory_limit 8192\nhierarchical_memsw_limit 2\n") == 8192U);
  CHECK(limit_from("rss 1\nhierarchical_memory_limit") == 65536U);
}

TEST_CASE("memory.high counts as a limit") {
  CHECK(limits_with({{"/proc/self/cgroup", "0::/a\n"},
                     {"/proc/self/mountinfo", kVersion2Mounts},
                     {"/cg/a/memory.max", "8192\n"},
                     {"/cg/a/memory.high", "4096\n"}})
            .memory_bytes == 4096U);
}

TEST_CASE("mountinfo's escapes are decoded, and those of the cgroup file are not escapes") {
  CHECK(limits_with({{"/proc/self/cgroup", "0::/a\\x2db.slice/in\n"},
                     {"/proc/self/mountinfo",
                      "30 22 0:26 /a\\134x2db.slice /c\\040g rw - cgroup2 none rw\n"},
                     {"/c g/in/cpu.max", "200000 100000\n"}})
            .cpus == 2U);
}

TEST_CASE("a mounted cgroup limits the process only if it is the process's or an ancestor") {
  const auto is_limited = [](const std::string& mounted, const std::string& group) {
    const std::string mounts = "30 22 0:26 " + mounted + " /cg rw - cgroup2 none rw\n";
    return limits_with({{"/proc/self/cgroup", ("0::" + group + "\n").c_str()},
                        {"/proc/self/mountinfo", mounts.c_str()},
                        {"/cg/cpu.max", "100000 100000\n"}})
        .cpus.has_value();
  };
  CHECK(is_limited("/", "/"));
  CHECK(is_limited("/box", "/box"));
  CHECK(is_limited("/box", "/box/in"));
  CHECK(is_limited("/../..", "/in"));
  CHECK(is_limited("/..", "/../other"));
  CHECK_FALSE(is_limited("/box", "/boxer"));
  CHECK_FALSE(is_limited("/box/in", "/box"));
  CHECK_FALSE(is_limited("/", "/../other"));
  CHECK_FALSE(is_limited("/../other", "/"));
}

TEST_CASE("missing, unlimited and malformed cgroup files set no limit") {
  CHECK_FALSE(limits_with({}).cpus);
  CHECK_FALSE(
      limits_with({{"/proc/self/cgroup", "0::\n:\n"}, {"/proc/self/mountinfo", "- x"}}).cpus);
  for (const char* quota : {"max 100000\n", "-1 100000", "", "100000", "100000 0", "1x 1"}) {
    CHECK_FALSE(limits_with({{"/proc/self/cgroup", "0::/\n"},
                             {"/proc/self/mountinfo", kVersion2Mounts},
                             {"/cg/cpu.max", quota}})
                    .cpus);
  }
}

TEST_CASE("a quota lowers the usable cores and memory, and never raises them") {
  CHECK(usable_cpu_count({1, {}}) == 1);
  CHECK(usable_cpu_count({0, {}}) == 1);
  CHECK(usable_cpu_count({1 << 20, {}}) == usable_cpu_count({}));
  CHECK(usable_memory_bytes({{}, 4096}) == 4096);
  CHECK(usable_memory_bytes({{}, UINT64_MAX}) < UINT64_MAX);
}

TEST_CASE("affinity lowers the usable cores" * doctest::test_suite("process")) {
  CHECK(holds_in_child([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof(one), &one) == 0 && usable_cpu_count({16, {}}) == 1;
  }));
}

TEST_CASE("a count in the environment is a whole number in range, or an error") {
  constexpr const char* kName = "LANEWISE_TEST_COUNT";
  const auto read = [&](const char* text) {
    setenv(kName, text, 1);
    return environment_count(kName, 1, 8);
  };
  CHECK(read("8") == 8U);
  CHECK(read(" +2\n") == 2U);
  CHECK_FALSE(read(""));
  CHECK_FALSE(read(" "));
  for (const char* text : {"0", "9", "-1", "2.5", "2 2", "many", "99999999999999999999"}) {
    check_failure(thrown_by([&] { read(text); }), ErrorCode::INVALID_VALUE, kName);
  }
  unsetenv(kName);
}

}  // namespace
}  // namespace lanewise::test
