#include "kernels/add_mul_add/coefficients.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/tensor/quantization.h"
#include "core/tensor/view.h"
#include "ukernels/cast/casts.h"
#include "ukernels/copy/copy.h"
#include "ukernels/loop.h"

namespace lanewise {

ukernels::Affine affine_of(const ITensorInfo& info) {
  if (!is_data_type_quantized(info.data_type())) return {1, 0};
  return {info.quantization_info().scale()[0], info.quantization_info().offset()[0]};
}

detail::ScaleWeights weights_of(float scale1, float scale2) {
  const double larger = std::max(scale1, scale2);
  const double smaller = std::min(scale1, scale2);
  // The last convergent of their ratio's continued fraction that fits: usually good to 2^-28.
  double top = 0;
  double bottom = 1;
  double last_top = 1;
  double last_bottom = 0;
  for (double rest = smaller / larger; rest * INT16_MAX >= 1;) {
    const double term = std::floor(1 / rest);
    if ((term * bottom) + last_bottom > INT16_MAX) break;
    last_top = std::exchange(top, (term * top) + last_top);
    last_bottom = std::exchange(bottom, (term * bottom) + last_bottom);
    rest = (1 / rest) - term;
  }
  const double unit = larger / bottom;
  const double error = std::abs(smaller - (top * unit));
  if (scale1 > scale2) std::swap(top, bottom);
  return {static_cast<int32_t>(top), static_cast<int32_t>(bottom), unit, error};
}

bool is_dense_vector_of(DataType compute_type, const ITensorInfo& info) {
  return info.data_type() == compute_type &&
         info.strides_in_bytes()[0] == static_cast<int64_t>(info.element_size());
}

void convert_coefficients(const ITensorInfo& vector, std::byte* origin, int64_t first,
                          int64_t count, DataType compute_type, Isa isa, std::byte* to) {
  const View from = view_of(vector, origin);
  const auto gather = [&](int64_t start, int64_t length, std::byte* dense) {
    ukernels::copies_for(isa)->copy({1,
                                     length,
                                     from.element_size,
                                     {from.data + (start * from.strides[0]), 0, from.strides[0]},
                                     {dense, 0, from.element_size}});
  };
  const DataType type = vector.data_type();
  if (type == compute_type) return gather(first, count, to);

  constexpr int64_t kBatch = 256;
  std::byte dense[kBatch * sizeof(float)];
  const ukernels::Affine affine = affine_of(vector);
  for (int64_t done = 0; done < count; done += kBatch) {
    const int64_t length = std::min(kBatch, count - done);
    std::byte* target = to + (done * data_size_from_type(compute_type));
    gather(first + done, length, dense);
    if (is_data_type_quantized(type)) {
      const auto* scale = reinterpret_cast<const std::byte*>(&affine.scale);
      const auto* zero_point = reinterpret_cast<const std::byte*>(&affine.zero_point);
      ukernels::quantize_loops_for(isa)->dequantize[slot_of(storage_type(type))](
          {target, {dense, scale, zero_point}, length, 0b110});
    } else {
      ukernels::casts_for(isa)->wrapping[slot_of(type)][slot_of(compute_type)](dense, target,
                                                                               length);
    }
  }
}

}  // namespace lanewise
