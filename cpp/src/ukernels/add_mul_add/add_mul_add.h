#pragma once

#include "ukernels/block.h"
#include "ukernels/table.h"

namespace lanewise::detail {

/// Two scales as 15-bit multiples of one unit, each within `error`.
struct ScaleWeights {
  int32_t x1, x2;
  double unit, error;
};

struct AddMulAddBlock {
  /// The order of the block's operands. The coefficients are float32, or float64 for float64 data,
  /// and are both splats or neither.
  enum Operand { kOut, kX1, kX2, kMul, kAdd, kSum };

  ukernels::Block block;
  bool has_sum;
  /// The result is clamped to these, which may be infinite.
  double low, high;
  /// For quantized types.
  ukernels::Affine x1, x2, sum, out;
  ScaleWeights weights;
};

}  // namespace lanewise::detail

namespace lanewise::ukernels {

struct AddMulAddTable {
  using Kernel = void (*)(const detail::AddMulAddBlock&);

  Kernel f32, f64, f16, bf16, u8, s8;
};

LANEWISE_DECLARE_TABLE(AddMulAddTable, add_mul_add)

}  // namespace lanewise::ukernels
