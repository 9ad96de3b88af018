#include "kernels/add_mul_add_program.h"

#include "core/quantization.h"
#include "kernels/coefficients.h"
#include "kernels/lowering.h"
#include "ukernels/add_mul_add.h"

namespace lanewise::detail {

AddMulAddProgram::AddMulAddProgram(Isa isa, const ITensorInfo& x1, const ITensorInfo& x2,
                                   const ITensorInfo& sum, const ITensorInfo& out,
                                   const ActivationLayerInfo& activation)
    : Program(isa) {
  const Value first = decoded(AddMulAddBlock::kX1, x1);
  const Value total = apply(Op::kAdd, first, decoded(AddMulAddBlock::kX2, x2));
  const Value scaled = apply(Op::kMultiply, total, input(AddMulAddBlock::kMul, type_of(total)));
  const Value shifted = apply(Op::kAdd, scaled, input(AddMulAddBlock::kAdd, type_of(total)));
  const Value result = encoded(lower_activation(*this, activation, shifted), out);
  if (sum.is_initialized()) output(AddMulAddBlock::kSum, encoded(total, sum));
  output(AddMulAddBlock::kOut, result);
  finish();
}

Program::Value AddMulAddProgram::decoded(size_t operand, const ITensorInfo& info) {
  const DataType type = info.data_type();
  const Value stored = input(operand, storage_type(type));
  if (!is_data_type_quantized(type)) return cast(stored, compute_type_for(type));
  const ukernels::Affine affine = affine_of(info);
  return dequantize(stored, constant(affine.scale, DataType::F32),
                    constant(affine.zero_point, DataType::S32));
}

Program::Value AddMulAddProgram::encoded(Value real, const ITensorInfo& info) {
  const DataType type = info.data_type();
  if (!is_data_type_quantized(type)) return cast(real, type);
  const ukernels::Affine affine = affine_of(info);
  return quantize(real, constant(affine.scale, DataType::F32),
                  constant(affine.zero_point, DataType::S32), storage_type(type));
}

}  // namespace lanewise::detail
