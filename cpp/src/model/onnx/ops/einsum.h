#pragma once

#include <string_view>

#include "model/lower/algebra.h"

namespace lanewise::onnx {

/// `numpy.einsum`, as matrix products from left to right.
model::Symbol einsum(std::string_view equation, const model::Symbols& operands);

}  // namespace lanewise::onnx
