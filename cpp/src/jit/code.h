#pragma once

// The generator's front door: machine code for a formula, from a cache.

#include <cstdint>
#include <memory>
#include <vector>

#include "core/internal.h"
#include "jit/executable_pages.h"
#include "jit/record/formula.h"

namespace lanewise::jit {

struct Code {
  explicit Code(const Bytes& bytes) : pages(bytes) {}

  ExecutablePages pages;
  /// They follow the formula's constants.
  std::vector<uint64_t> literals;
  int32_t frame_bytes = 0;
  /// The columns in a step, which is a power of two.
  int32_t step = 0;
};

/// False for an ISA without an encoder, with LANEWISE_JIT=0, and once the system has refused
/// executable memory. Throws Error if that variable is neither 0 nor 1.
LANEWISE_INTERNAL bool is_enabled(Isa isa);
/// Overrides the variable, for what is configured from now on.
void set_enabled(bool enabled);
/// The same as `is_enabled`, after asking the system for executable memory.
LANEWISE_INTERNAL bool is_available(Isa isa);

/// For an ISA that is enabled. Null if the code would be too large, or no memory can hold it.
std::shared_ptr<const Code> code_for(const Formula& formula);

}  // namespace lanewise::jit
