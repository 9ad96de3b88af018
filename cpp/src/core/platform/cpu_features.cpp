#include "core/platform/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#if defined(__x86_64__) && defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

#include "core/no_destructor.h"

namespace lanewise {
namespace {

// CPUID leaf 1, ECX.
constexpr uint32_t kSse3 = 1U << 0;
constexpr uint32_t kSsse3 = 1U << 9;
constexpr uint32_t kFma = 1U << 12;
constexpr uint32_t kSse41 = 1U << 19;
constexpr uint32_t kSse42 = 1U << 20;
constexpr uint32_t kPopcnt = 1U << 23;
constexpr uint32_t kOsXsave = 1U << 27;
constexpr uint32_t kAvx = 1U << 28;
constexpr uint32_t kF16c = 1U << 29;
// CPUID leaf 7, EBX.
constexpr uint32_t kAvx2 = 1U << 5;
constexpr uint32_t kAvx512 = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;  // F, DQ, BW, VL
// XCR0: the registers that the operating system saves.
constexpr uint64_t kYmmState = 0x06;
constexpr uint64_t kZmmState = 0xE0;

constexpr bool has_all(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

}  // namespace

Isa widest_isa(const X86Features& features) {
  if (!has_all(features.leaf1_ecx, kSse3 | kSsse3 | kSse41)) return Isa::SCALAR;
  // -mavx2 lets the compiler use SSE4.2 and POPCNT too, and a hypervisor may hide either.
  if (!has_all(features.leaf1_ecx, kSse42 | kPopcnt | kOsXsave | kAvx | kFma | kF16c) ||
      !has_all(features.leaf7_ebx, kAvx2) || !has_all(features.xcr0, kYmmState)) {
    return Isa::SSE;
  }
  return has_all(features.leaf7_ebx, kAvx512) && has_all(features.xcr0, kZmmState) ? Isa::AVX512
                                                                                   : Isa::AVX2;
}

bool may_use_amx() {
#if defined(__x86_64__) && defined(__linux__)
  static NoDestructor<bool> may;
  return may.get([] {
    constexpr uint32_t kAmxForBytes = 1U << 24 | 1U << 25;  // Leaf 7, EDX: AMX-TILE and AMX-INT8.
    constexpr int kRequestPermission = 0x1023;              // ARCH_REQ_XCOMP_PERM
    constexpr int kTileData = 18;                           // XFEATURE_XTILEDATA
    uint32_t eax = 0;
    uint32_t ebx = 0;
    uint32_t ecx = 0;
    uint32_t edx = 0;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && has_all(edx, kAmxForBytes) &&
           syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  });
#else
  return false;
#endif
}

#if defined(__x86_64__)

Isa detect_widest_isa() {
  X86Features features;
  uint32_t eax = 0;
  uint32_t ebx = 0;
  uint32_t ecx = 0;
  uint32_t edx = 0;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0) features.leaf1_ecx = ecx;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0) features.leaf7_ebx = ebx;
  // XGETBV itself traps unless the operating system has enabled it.
  if (has_all(features.leaf1_ecx, kOsXsave)) {
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    features.xcr0 = uint64_t{edx} << 32 | eax;
  }
  return widest_isa(features);
}

bool sums_byte_products(Isa isa) {
  constexpr uint32_t kAvx512Vnni = 1U << 11;  // Leaf 7, ECX.
  constexpr uint32_t kAvxVnni = 1U << 4;      // Its subleaf 1, EAX.
  uint32_t eax = 0;
  uint32_t ebx = 0;
  uint32_t ecx = 0;
  uint32_t edx = 0;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return false;
  if (isa == Isa::AVX512) return has_all(ecx, kAvx512Vnni);
  return isa == Isa::AVX2 && eax >= 1 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 &&
         has_all(eax, kAvxVnni);
}

std::string detect_model_name() {
  constexpr uint32_t kFirstBrandLeaf = 0x80000002;
  uint32_t words[13] = {};  // 48 characters and a terminator.
  for (size_t leaf = 0; leaf < 3; ++leaf) {
    uint32_t* part = words + (4 * leaf);
    if (__get_cpuid(kFirstBrandLeaf + leaf, part, part + 1, part + 2, part + 3) == 0) break;
  }
  std::string name = reinterpret_cast<const char*>(words);
  name.erase(name.find_last_not_of(' ') + 1).erase(0, name.find_first_not_of(' '));
  return name.empty() ? "x86-64" : name;
}

#elif defined(__aarch64__)

Isa detect_widest_isa() {
#ifdef __linux__
  if (!has_all(getauxval(AT_HWCAP), HWCAP_ASIMD)) return Isa::SCALAR;
#endif
  return Isa::NEON;
}

bool sums_byte_products([[maybe_unused]] Isa isa) {
#ifdef __linux__
  return isa == Isa::NEON && has_all(getauxval(AT_HWCAP), HWCAP_ASIMDDP);
#else
  return false;
#endif
}

std::string detect_model_name() { return "AArch64"; }

#else

Isa detect_widest_isa() { return Isa::SCALAR; }

bool sums_byte_products(Isa /*isa*/) { return false; }

std::string detect_model_name() { return "unknown"; }

#endif

}  // namespace lanewise
