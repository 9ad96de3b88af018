#pragma once

#include <vector>

#include "lanewise/detail/cpu_kernel.h"
#include "support/random.h"

namespace lanewise::test {

/// Cuts each phase of a kernel into random boxes, however small, and runs them on the calling
/// thread.
class RandomSplitter final : public detail::WindowSplitter {
 public:
  explicit RandomSplitter(uint64_t seed) : random_(seed) {}

  size_t thread_count() const override { return 2; }

  void split(const Window& window, const Strides& /*spacing*/, size_t /*least*/,
             detail::WindowTask run) const override {
    std::vector<Window> parts{window};
    for (int cuts = 0; cuts < 4 && window.num_dimensions() > 0; ++cuts) {
      const size_t axis = random_.bits() % window.num_dimensions();
      const size_t count = random_.between(2, 3);
      const Window whole = parts.back();
      parts.pop_back();
      for (size_t id = count; id-- > 0;) parts.push_back(whole.split_window(axis, id, count));
    }
    for (const Window& part : parts) {
      if (part.num_iterations_total() > 0) run(part);
    }
  }

 private:
  mutable Random random_;
};

}  // namespace lanewise::test
