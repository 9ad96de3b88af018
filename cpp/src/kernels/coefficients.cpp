#include "kernels/coefficients.h"

#include <algorithm>

#include "core/quantization.h"
#include "core/view.h"
#include "ukernels/casts.h"
#include "ukernels/copy.h"
#include "ukernels/loop.h"

namespace lanewise {

ukernels::Affine affine_of(const ITensorInfo& info) {
  if (!is_data_type_quantized(info.data_type())) return {1, 0};
  return {info.quantization_info().scale()[0], info.quantization_info().offset()[0]};
}

bool is_dense_vector_of(DataType compute_type, const ITensorInfo& info) {
  return info.data_type() == compute_type &&
         info.strides_in_bytes()[0] == static_cast<int64_t>(info.element_size());
}

void convert_coefficients(const ITensor& vector, int64_t first, int64_t count,
                          DataType compute_type, Isa isa, std::byte* to) {
  const View from = view_of(vector);
  const auto gather = [&](int64_t start, int64_t length, std::byte* dense) {
    ukernels::copies_for(isa)->copy({1,
                                     length,
                                     from.element_size,
                                     {from.data + (start * from.strides[0]), 0, from.strides[0]},
                                     {dense, 0, from.element_size}});
  };
  const DataType type = vector.info()->data_type();
  if (type == compute_type) return gather(first, count, to);

  constexpr int64_t kBatch = 256;
  std::byte dense[kBatch * sizeof(float)];
  const ukernels::Affine affine = affine_of(*vector.info());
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
