#include "kernels/add_mul_add/add_mul_add_program.h"

#include "core/tensor/quantization.h"
#include "kernels/elementwise/lowering.h"
#include "ukernels/add_mul_add/add_mul_add.h"

namespace lanewise::detail {

AddMulAddProgram::AddMulAddProgram(Isa target, const ITensorInfo& x1, const ITensorInfo& x2,
                                   const ITensorInfo* sum, const ITensorInfo& out,
                                   const ActivationLayerInfo& activation)
    : Program(target) {
  const auto decoded = [this](size_t operand, const ITensorInfo& info) {
    return decode(*this, input(operand, storage_type(info.data_type())), info);
  };
  const Value first = decoded(AddMulAddBlock::kX1, x1);
  const Value total = apply(Op::kAdd, first, decoded(AddMulAddBlock::kX2, x2));
  const Value scaled = apply(Op::kMultiply, total, input(AddMulAddBlock::kMul, type_of(total)));
  const Value shifted = apply(Op::kAdd, scaled, input(AddMulAddBlock::kAdd, type_of(total)));
  const Value result = encode(*this, lower_activation(*this, activation, shifted), out);
  if (sum != nullptr) {
    // A sum of one axis may replace the coefficients, which are read after it is computed.
    constexpr uint32_t kCoefficients = 1U << AddMulAddBlock::kMul | 1U << AddMulAddBlock::kAdd;
    output(AddMulAddBlock::kSum, encode(*this, total, *sum),
           sum->num_dimensions() == 1 ? kCoefficients : 0);
  }
  output(AddMulAddBlock::kOut, result);
  finish();
}

}  // namespace lanewise::detail
