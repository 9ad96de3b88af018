#include "core/platform/thread_scratch.h"

#include <algorithm>
#include <cstdint>
#include <thread>

#include "support/allocations.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

TEST_CASE("scratch memory is aligned and apart, also past the arena's end") {
  constexpr size_t kSizes[] = {1, 100'001, 5 << 20, 63};
  const ThreadScratch nested[] = {ThreadScratch(kSizes[0]), ThreadScratch(kSizes[1]),
                                  ThreadScratch(kSizes[2]), ThreadScratch(kSizes[3])};
  for (int i = 0; i < 4; ++i) std::fill_n(nested[i].as<uint8_t>(), kSizes[i], i);
  for (int i = 0; i < 4; ++i) {
    const uint8_t* bytes = nested[i].as<uint8_t>();
    CHECK(reinterpret_cast<uintptr_t>(bytes) % 64 == 0);
    CHECK(static_cast<size_t>(std::count(bytes, bytes + kSizes[i], i)) == kSizes[i]);
  }
}

TEST_CASE("a thread reuses its scratch memory, and shares it with no other") {
  const std::byte* own = ThreadScratch(4096).data();
  const std::byte* seen = nullptr;
  CHECK(allocations_during([&] { seen = ThreadScratch(4096).data(); }) == 0);
  CHECK((seen == own));
  bool is_shared = true;
  std::thread([&] { is_shared = ThreadScratch(4096).data() == own; }).join();
  CHECK_FALSE(is_shared);
}

}  // namespace
}  // namespace lanewise::test
