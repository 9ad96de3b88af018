#include "kernels/coefficients.h"

#include <algorithm>
#include <cstring>

#include "core/view.h"
#include "ukernels/add_mul_add.h"
#include "ukernels/copy.h"

namespace lanewise {
namespace {

ukernels::AddMulAddTable::Decoder decoder_for(DataType type, Isa isa) {
  const ukernels::AddMulAddTable& table = *ukernels::add_mul_add_for(isa);
  switch (type) {
    case DataType::F16:
      return table.decode_f16;
    case DataType::BFLOAT16:
      return table.decode_bf16;
    case DataType::QASYMM8:
      return table.decode_u8;
    case DataType::QASYMM8_SIGNED:
      return table.decode_s8;
    case DataType::QASYMM16:
      return table.decode_u16;
    case DataType::QASYMM16_SIGNED:
      return table.decode_s16;
    default:
      return nullptr;
  }
}

}  // namespace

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
  const auto gather = [&](int64_t start, int64_t length, void* dense) {
    ukernels::copies_for(isa)->copy({1,
                                     length,
                                     from.element_size,
                                     {from.data + (start * from.strides[0]), 0, from.strides[0]},
                                     {static_cast<std::byte*>(dense), 0, from.element_size}});
  };
  const DataType type = vector.info()->data_type();
  if (type == compute_type) return gather(first, count, to);

  constexpr int64_t kBatch = 256;
  std::byte codes[kBatch * 2];
  float floats[kBatch];
  double doubles[kBatch];
  const size_t size = data_size_from_type(compute_type);
  const auto decode = decoder_for(type, isa);
  for (int64_t done = 0; done < count; done += kBatch) {
    const int64_t length = std::min(kBatch, count - done);
    gather(first + done, length, decode != nullptr ? static_cast<void*>(codes) : floats);
    if (decode != nullptr) decode(codes, affine_of(*vector.info()), length, floats);
    const void* result = floats;
    if (compute_type == DataType::F64) result = std::copy_n(floats, length, doubles) - length;
    std::memcpy(to + (done * size), result, length * size);
  }
}

}  // namespace lanewise
