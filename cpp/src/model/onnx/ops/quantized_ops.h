#pragma once

// The lowerings of products whose operands were DequantizeLinear nodes. Their inputs are the codes,
// the scale and the zero point of each of the two, and then the product's own third.

#include "model/lower/node_context.h"

namespace lanewise::onnx {

model::Symbol dequantized_conv(model::NodeContext& at);
/// For MatMul and Gemm.
model::Symbol dequantized_product(model::NodeContext& at);

}  // namespace lanewise::onnx
