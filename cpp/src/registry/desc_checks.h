#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lanewise/status.h"
#include "lanewise/tensor_desc.h"

namespace lanewise {

/// Names a tensor in a message, and costs nothing until one is written: "input 2".
struct Position {
  const char* role;
  size_t index;
};

std::string to_string(Position position);

/// A tensor is there, initialised and allocated.
Status check_allocated(std::string_view op, Position position, const ITensor* tensor);

/// A tensor has the described type and shape.
Status check_info_matches(std::string_view op, Position position, const ITensorInfo& info,
                          const TensorDesc& desc);

/// Each could describe a tensor, and does describe its value if it has one.
Status check_descs(std::string_view op, const char* role, const std::vector<TensorDesc>& descs);

/// The outputs are writable and allocated as described, with any strides, and none overlaps itself
/// or another.
Status check_outputs(std::string_view op, const std::vector<ITensor*>& outputs,
                     const std::vector<TensorDesc>& descs);

/// A small tensor of the described type, for asking a kernel's `validate` about types alone. It is
/// a vector of one element, unless a quantization per channel needs more.
TensorInfo stand_in_for(const TensorDesc& desc);

}  // namespace lanewise
