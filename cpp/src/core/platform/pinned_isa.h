#pragma once

#include "core/internal.h"
#include "lanewise/cpu_info.h"

namespace lanewise {

/// While it lives, `get_isa` gives this ISA on this thread, whatever `set_isa` does on another.
/// The parts of a plan must all be for one.
class LANEWISE_INTERNAL PinnedIsa {
 public:
  explicit PinnedIsa(Isa pinned);
  PinnedIsa(const PinnedIsa&) = delete;
  PinnedIsa& operator=(const PinnedIsa&) = delete;
  ~PinnedIsa();

  const Isa isa;

 private:
  void* outer_;
};

}  // namespace lanewise
