#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/internal.h"
#include "lanewise/cpu_info.h"

namespace lanewise {

/// Every ISA, best first within each architecture.
inline constexpr Isa kAllIsas[] = {Isa::AVX512, Isa::AVX2, Isa::SSE, Isa::NEON, Isa::SCALAR};

/// Whether a processor that runs `widest` also runs `other`.
constexpr bool isa_includes(Isa widest, Isa other) {
  if (other == Isa::SCALAR || other == widest) return true;
  return widest != Isa::NEON && other < widest;
}

/// The registers that say what an x86 processor has, and what its operating system saves.
struct X86Features {
  uint32_t leaf1_ecx = 0;
  uint32_t leaf7_ebx = 0;
  uint64_t xcr0 = 0;
};

Isa widest_isa(const X86Features& features);

/// Asks this machine.
Isa detect_widest_isa();
std::string detect_model_name();
/// Whether it has, for this ISA's vectors, an instruction that sums the products of four bytes
/// into each int32: AVX-512 VNNI, AVX-VNNI or Arm's dot product.
bool sums_byte_products(Isa isa);
/// Whether it has AMX for bytes, and Linux lets this process use it. The first call asks, and from
/// then on Linux refuses signal stacks that are too small for AMX's registers.
bool may_use_amx();

/// About how much the caches hold that are too quick for prefetching to gain. AMD's L3 is such a
/// cache, and Intel's is not.
inline size_t quick_cache_bytes() {
#ifdef __x86_64__
  if (__builtin_cpu_is("amd")) return size_t{16} << 20;
#endif
  return size_t{1} << 20;
}

/// Whether a core reads memory faster from several pages at once than in order. Intel's servers
/// gain up to half that way, and AMD's lose a quarter.
inline bool prefers_several_pages() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

/// The available ISA of this name. Throws Error, naming `source`, if there is none.
LANEWISE_INTERNAL Isa available_isa_named(std::string_view name, std::string_view source);

}  // namespace lanewise
