#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/internal.h"
#include "lanewise/status.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// The plain integer type that holds a quantized type's codes; any other type as it is.
constexpr DataType storage_type(DataType type) {
  switch (type) {
    case DataType::QASYMM8:
      return DataType::U8;
    case DataType::QASYMM8_SIGNED:
      return DataType::S8;
    case DataType::QASYMM16:
      return DataType::U16;
    case DataType::QASYMM16_SIGNED:
      return DataType::S16;
    default:
      return type;
  }
}

/// The quantized type whose codes have this type; any other type as it is.
constexpr DataType quantized_type(DataType codes) {
  for (const DataType type : {DataType::QASYMM8, DataType::QASYMM8_SIGNED, DataType::QASYMM16,
                              DataType::QASYMM16_SIGNED}) {
    if (storage_type(type) == codes) return type;
  }
  return codes;
}

struct CodeRange {
  int32_t lowest;
  int32_t highest;
};

/// The codes of a quantized type.
constexpr CodeRange code_range(DataType type) {
  const int32_t count = 1 << (8 * data_size_from_type(type));
  const bool is_signed = type == DataType::QASYMM8_SIGNED || type == DataType::QASYMM16_SIGNED;
  return is_signed ? CodeRange{-count / 2, (count / 2) - 1} : CodeRange{0, count - 1};
}

/// Checks that a tensor of a quantized type has sound scales, zero points and channels.
LANEWISE_INTERNAL Status check_quantization(std::string_view op, std::string_view name,
                                            DataType type, const TensorShape& shape,
                                            const QuantizationInfo& quantization);

/// "scale 0.5 and zero point 3", for messages.
LANEWISE_INTERNAL std::string to_string(const QuantizationInfo& quantization);

}  // namespace lanewise
