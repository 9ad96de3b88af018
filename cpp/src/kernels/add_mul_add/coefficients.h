#pragma once

// AddMulAdd's vectors in the form that its micro-kernels read: dense, in the compute type.

#include <cstddef>
#include <cstdint>

#include "core/rules/promotion.h"
#include "lanewise/cpu_info.h"
#include "lanewise/itensor.h"
#include "ukernels/add_mul_add/add_mul_add.h"

namespace lanewise {

/// The type that data of `type` are computed in.
inline DataType coefficient_type_for(DataType type) {
  return is_data_type_quantized(type) ? DataType::F32 : compute_type_for(type);
}

/// The scale and zero point of a tensor that is quantized per tensor; 1 and 0 for any other.
ukernels::Affine affine_of(const ITensorInfo& info);

/// The closest weights for two positive scales.
detail::ScaleWeights weights_of(float scale1, float scale2);

/// Whether a vector has that form already.
bool is_dense_vector_of(DataType compute_type, const ITensorInfo& info);

/// Writes `count` elements of a vector, from `first` on, to `to` in that form.
void convert_coefficients(const ITensorInfo& vector, std::byte* origin, int64_t first,
                          int64_t count, DataType compute_type, Isa isa, std::byte* to);

}  // namespace lanewise
