#pragma once

#include <cstddef>
#include <type_traits>

#include "lanewise/export.h"

namespace lanewise {

/// The type of a tensor's elements. Later releases may add types.
enum class DataType {
  UNKNOWN,
  BOOL,  ///< One byte; any non-zero value is true.
  U8,
  S8,
  U16,
  S16,
  U32,
  S32,
  U64,
  S64,
  F16,
  BFLOAT16,
  F32,
  F64,
  QASYMM8,          ///< uint8 codes with a QuantizationInfo.
  QASYMM8_SIGNED,   ///< int8 codes with a QuantizationInfo.
  QASYMM16,         ///< uint16 codes with a QuantizationInfo.
  QASYMM16_SIGNED,  ///< int16 codes with a QuantizationInfo.
  BYTES,            ///< Plain data of any fixed size, which kernels move but do not interpret.
};

/// Bytes in one element; 0 for UNKNOWN and for BYTES, whose size the tensor info holds.
constexpr size_t data_size_from_type(DataType type) {
  switch (type) {
    case DataType::BOOL:
    case DataType::U8:
    case DataType::S8:
    case DataType::QASYMM8:
    case DataType::QASYMM8_SIGNED:
      return 1;
    case DataType::U16:
    case DataType::S16:
    case DataType::F16:
    case DataType::BFLOAT16:
    case DataType::QASYMM16:
    case DataType::QASYMM16_SIGNED:
      return 2;
    case DataType::U32:
    case DataType::S32:
    case DataType::F32:
      return 4;
    case DataType::U64:
    case DataType::S64:
    case DataType::F64:
      return 8;
    default:
      return 0;
  }
}

constexpr bool is_data_type_float(DataType type) {
  return type >= DataType::F16 && type <= DataType::F64;
}

constexpr bool is_data_type_quantized(DataType type) {
  return type >= DataType::QASYMM8 && type <= DataType::QASYMM16_SIGNED;
}

/// The type whose elements are a C++ bool, integer, float or double. BYTES for any other.
template <class T>
constexpr DataType data_type_of() {
  constexpr bool kIsSigned = std::is_signed_v<T>;
  if (std::is_same_v<const T, const bool>) return DataType::BOOL;
  if (std::is_same_v<const T, const float>) return DataType::F32;
  if (std::is_same_v<const T, const double>) return DataType::F64;
  switch (std::is_integral_v<T> ? sizeof(T) : 0) {
    case 1:
      return kIsSigned ? DataType::S8 : DataType::U8;
    case 2:
      return kIsSigned ? DataType::S16 : DataType::U16;
    case 4:
      return kIsSigned ? DataType::S32 : DataType::U32;
    case 8:
      return kIsSigned ? DataType::S64 : DataType::U64;
    default:
      return DataType::BYTES;
  }
}

/// The name that messages use: "float32", "quantized int8" and so on.
LANEWISE_API const char* to_string(DataType type);

}  // namespace lanewise
