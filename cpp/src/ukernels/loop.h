#pragma once

#include <cstddef>
#include <cstdint>

#include "core/rules/elementwise_ops.h"
#include "ukernels/table.h"

namespace lanewise::ukernels {

/// Dense operands of one elementwise instruction. The output may be an input of its element size.
struct Span {
  std::byte* out;
  const std::byte* inputs[kMaxArity];
  int64_t count;
  /// A bit for each input that is one element, standing for all.
  unsigned splats;
  /// The output may bypass the caches.
  bool is_streaming = false;
};

using Loop = void (*)(const Span&);

/// Indexed by op and compute type; null where the op has no such type, or is in the other table.
struct LoopTable {
  Loop loops[kOpCount][kNumericTypeSlots];
};

LANEWISE_DECLARE_TABLE(LoopTable, exact_loops)
LANEWISE_DECLARE_TABLE(LoopTable, maths_loops)

/// Indexed by the type of the codes. The second and third inputs are a float32 scale and an int32
/// zero point; the values are float32.
struct QuantizeTable {
  Loop quantize[kNumericTypeSlots];
  Loop dequantize[kNumericTypeSlots];
};

LANEWISE_DECLARE_TABLE(QuantizeTable, quantize_loops)

}  // namespace lanewise::ukernels
