#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lanewise/export.h"

namespace lanewise {

/// The instruction sets that micro-kernels are written for. Later releases may add more.
enum class Isa {
  SCALAR,  ///< Portable C++.
  SSE,     ///< SSE4.1.
  AVX2,    ///< With FMA and F16C.
  AVX512,  ///< F, BW, DQ and VL.
  NEON,
};

/// "scalar", "sse", "avx2", "avx512" or "neon".
LANEWISE_API const char* to_string(Isa isa);

/// The machine, as found on first use.
class LANEWISE_API CPUInfo {
 public:
  static const CPUInfo& get();

  CPUInfo(const CPUInfo&) = delete;
  CPUInfo& operator=(const CPUInfo&) = delete;
  ~CPUInfo() = default;

  /// What the processor, the operating system and this build all support, best first.
  const std::vector<Isa>& available_isas() const { return isas_; }
  /// The cores that this process may use, by its affinity and its cgroup's quota.
  unsigned get_cpu_num() const { return cpu_num_; }
  const std::string& model_name() const { return model_name_; }

 private:
  CPUInfo();

  std::vector<Isa> isas_;
  unsigned cpu_num_;
  std::string model_name_;
};

/// The ISA of kernels configured from now on: LANEWISE_ISA, else the best available.
LANEWISE_API Isa get_isa();
/// Throws Error for an ISA that is not available.
LANEWISE_API void set_isa(Isa isa);

/// Who is running a window. No two windows of one run share a `thread_id` at the same time.
struct ThreadInfo {
  int thread_id = 0;
  int num_threads = 1;
  const CPUInfo* cpu_info = &CPUInfo::get();
};

}  // namespace lanewise
