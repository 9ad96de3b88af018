#include "jit/code.h"

#include <atomic>
#include <string_view>

#include "core/lru_cache.h"
#include "core/no_destructor.h"
#include "core/platform/environment.h"
#include "core/platform/fork.h"
#include "jit/compile/allocate.h"
#include "jit/compile/assemble.h"
#include "jit/encode/targets.h"
#include "jit/record/record.h"

namespace lanewise::jit {
namespace {

/// About a thousand codes. A kernel keeps its own alive after the cache has dropped it.
constexpr size_t kCacheBytes = size_t{4} << 20;
// Within the reach of NEON's conditional jumps, and of its offsets.
constexpr size_t kMostCodeBytes = size_t{512} << 10;
constexpr int32_t kMostFrameBytes = 60 << 10;

NoDestructor<LruCache<Code>> code_cache;
// A child starts a new cache, since another thread may have held the lock of this one. Holding it
// across the fork could deadlock: code is generated under other locks that are held that way.
const ForkHandlers kForgetsCode(nullptr, nullptr, [] { code_cache.forget(); });

std::atomic<bool>& enabled_flag() {
  static NoDestructor<std::atomic<bool>> flag;
  return flag.get([] { return environment_count("LANEWISE_JIT", 0, 1).value_or(1) == 1; });
}

const Target* target_for(Isa isa) {
  if (isa == Isa::AVX2) return &kAvx2Target;
  if (isa == Isa::AVX512) return &kAvx512Target;
  return isa == Isa::NEON ? &kNeonTarget : nullptr;
}

/// Whether they can run. A refusal is final, and spares later calls their wasted work.
bool check(const ExecutablePages& pages) {
  if (pages.is_refused()) set_enabled(false);
  return pages.entry() != nullptr;
}

std::shared_ptr<const Code> generate(const Formula& formula) {
  const Target& target = *target_for(formula.isa);
  const Trace trace = record(formula, target);
  LoopNest nest = nest_loops(trace);
  const int32_t frame_bytes = allocate_registers(nest, target);
  const Bytes bytes = assemble(nest, target);
  if (bytes.size() > kMostCodeBytes || frame_bytes > kMostFrameBytes) return nullptr;
  const auto code = std::make_shared<Code>(bytes);
  code->literals = trace.literals();
  code->frame_bytes = frame_bytes;
  code->step = target.step();
  return check(code->pages) ? code : nullptr;
}

}  // namespace

bool is_enabled(Isa isa) {
  return enabled_flag().load(std::memory_order_relaxed) && target_for(isa) != nullptr;
}

void set_enabled(bool enabled) { enabled_flag() = enabled; }

bool is_available(Isa isa) { return is_enabled(isa) && check(ExecutablePages(Bytes(1))); }

std::shared_ptr<const Code> code_for(const Formula& formula) {
  const uint32_t header[] = {static_cast<uint32_t>(formula.isa), formula.prefetched,
                             static_cast<uint32_t>(formula.constant_count)};
  detail::InlineVector<char, 512> bytes;
  bytes.append(reinterpret_cast<const char*>(header), sizeof(header));
  bytes.append(reinterpret_cast<const char*>(formula.nodes.begin()),
               formula.nodes.size() * sizeof(Node));
  const std::string_view key(bytes.begin(), bytes.size());

  LruCache<Code>& cache = code_cache.get([] { return LruCache<Code>(kCacheBytes); });
  if (auto known = cache.find(key)) return known;
  const auto code = generate(formula);
  return code == nullptr ? nullptr : cache.add(key, code, code->pages.size());
}

}  // namespace lanewise::jit
