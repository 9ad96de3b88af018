#include "lanewise/cpu_info.h"

#include <atomic>
#include <new>

#include "core/errors.h"
#include "core/list_text.h"
#include "core/no_destructor.h"
#include "core/platform/cpu_features.h"
#include "core/platform/environment.h"
#include "core/platform/pinned_isa.h"
#include "core/platform/system_limits.h"
#include "core/platform/thread_slot.h"

namespace lanewise {
namespace {

struct Pins {
  static void release(void* /*pin*/) {}
};
using InnermostPin = ThreadSlot<Pins>;

std::atomic<Isa>& current_isa() {
  static NoDestructor<std::atomic<Isa>> isa;
  return isa.get([] {
    const auto name = environment_text("LANEWISE_ISA");
    return name ? available_isa_named(*name, "LANEWISE_ISA") : CPUInfo::get().available_isas()[0];
  });
}

}  // namespace

const char* to_string(Isa isa) {
  switch (isa) {
    case Isa::SCALAR:
      return "scalar";
    case Isa::SSE:
      return "sse";
    case Isa::AVX2:
      return "avx2";
    case Isa::AVX512:
      return "avx512";
    case Isa::NEON:
      return "neon";
  }
  return "unknown";
}

CPUInfo::CPUInfo() : cpu_num_(usable_cpu_count()), model_name_(detect_model_name()) {
  const Isa widest = detect_widest_isa();
  for (const Isa isa : kAllIsas) {
    if (isa_includes(widest, isa)) isas_.push_back(isa);
  }
}

const CPUInfo& CPUInfo::get() {
  static NoDestructor<CPUInfo> info;
  return info.get([] { return CPUInfo(); });
}

Isa available_isa_named(std::string_view name, std::string_view source) {
  const std::vector<Isa>& available = CPUInfo::get().available_isas();
  for (const Isa isa : available) {
    if (name == to_string(isa)) return isa;
  }
  throw Error(invalid_value(source, "expected an ISA of this machine (", list_text(available),
                            "), got '", name, "'"));
}

PinnedIsa::PinnedIsa(Isa pinned) : isa(pinned), outer_(InnermostPin::get()) {
  if (!InnermostPin::set(this)) throw std::bad_alloc();
}

PinnedIsa::~PinnedIsa() { InnermostPin::set(outer_); }

Isa get_isa() {
  const auto* const pin = static_cast<const PinnedIsa*>(InnermostPin::get());
  return pin != nullptr ? pin->isa : current_isa().load(std::memory_order_relaxed);
}

void set_isa(Isa isa) { current_isa() = available_isa_named(to_string(isa), "set_isa"); }

}  // namespace lanewise
