#pragma once

#include <cstdint>
#include <vector>

#include "jit/ir/instruction.h"

namespace lanewise::jit {

using Bytes = std::vector<uint8_t>;

/// All that the generator knows of an ISA.
struct Target {
  /// The columns in a step: one vector of 4-byte lanes, or two of 8-byte lanes.
  constexpr int32_t step() const { return vector_bytes / 4; }
  /// It then has masked moves too. Other targets keep a mask in a vector.
  constexpr bool has_masks() const { return mask_registers != 0; }

  int32_t vector_bytes;
  // A bit for each register that may be allocated.
  uint32_t vector_registers;
  uint32_t mask_registers;
  /// The result of kMulAdd may take the register of a factor, and not only that of the addend.
  bool overwrites_factors;
  /// Whether it has an opcode from kMove to kJoin for a type.
  bool (*has)(Opcode op, DataType type);
  /// Appends the machine code of an instruction that names registers. The length of a jump does not
  /// depend on its distance.
  void (*encode)(const Instruction& instruction, Bytes& code);
};

}  // namespace lanewise::jit
