#pragma once

#include "jit/compile/loop_nest.h"

namespace lanewise::jit {

/// Replaces values by registers, and adds spills. Returns the size of the frame.
///
/// A value that crosses blocks has a register for the whole loop if the hottest block leaves one
/// free, and else a slot in the frame. Within a block, the value whose next use is farthest gives
/// up its register.
int32_t allocate_registers(LoopNest& nest, const Target& target);

}  // namespace lanewise::jit
