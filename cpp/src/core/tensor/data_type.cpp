#include "lanewise/data_type.h"

#include <iterator>

namespace lanewise {

const char* to_string(DataType type) {
  static constexpr const char* kNames[] = {"unknown",
                                           "bool",
                                           "uint8",
                                           "int8",
                                           "uint16",
                                           "int16",
                                           "uint32",
                                           "int32",
                                           "uint64",
                                           "int64",
                                           "float16",
                                           "bfloat16",
                                           "float32",
                                           "float64",
                                           "quantized uint8",
                                           "quantized int8",
                                           "quantized uint16",
                                           "quantized int16",
                                           "opaque bytes"};
  static_assert(std::size(kNames) == static_cast<size_t>(DataType::BYTES) + 1);
  const auto index = static_cast<size_t>(type);
  return kNames[index < std::size(kNames) ? index : 0];
}

}  // namespace lanewise
