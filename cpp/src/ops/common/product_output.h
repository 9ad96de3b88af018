#pragma once

#include "core/errors.h"
#include "kernels/quantized/cpu_quantized_product_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {

/// The result of a matmul or a convolution if an input is quantized: as the attribute `out_quant`
/// says, or else of type `dtype`, which is float32 by default.
inline std::optional<TensorDesc> quantized_product_output(const Inference& op, const char* name,
                                                          const ShapeOut& shape) {
  const std::optional<TensorDesc> quantized = op.quantized("out_quant", shape);
  if (!is_data_type_quantized(op.type(0)) && !is_data_type_quantized(op.type(1))) {
    if (quantized)
      throw Error(invalid_type(name, "expected quantized inputs with out_quant, got ", op.type(0),
                               " and ", op.type(1)));
    return std::nullopt;
  }
  if (quantized && op.find("dtype") != nullptr)
    throw Error(invalid_value(name, "expected dtype or out_quant, got both"));
  TensorDesc output = quantized.value_or(TensorDesc(shape, op.data_type("dtype", DataType::F32)));
  CpuQuantizedProductKernel::check_types(name, op.type(0), op.type(1), op.type(2),
                                         output.data_type);
  return output;
}

}  // namespace lanewise
