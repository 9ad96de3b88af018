#pragma once

#include "jit/compile/loop_nest.h"

namespace lanewise::jit {

/// The machine code of an Entry, from blocks that name registers. It may lie at any address.
Bytes assemble(const LoopNest& nest, const Target& target);

}  // namespace lanewise::jit
