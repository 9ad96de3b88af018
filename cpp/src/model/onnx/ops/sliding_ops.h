#pragma once

// What the quantized forms of convolution and pooling share with the plain ones.

#include "kernels/conv/cpu_conv_kernel.h"
#include "model/lower/node_context.h"

/// The attributes of any sliding window, for a line of a table.
#define LANEWISE_WINDOW \
  "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations kernel_shape pads strides "

namespace lanewise::onnx {

/// Channels go last, and the operators that follow keep them there.
model::Symbol convolve(model::Symbol x, model::Symbol weight, model::Symbol bias,
                       const ConvOptions& options);
ConvOptions conv_options(const model::NodeContext& at, model::Symbol x, model::Symbol weights);
model::Symbol average_pool_of(const model::NodeContext& at, model::Symbol x);

}  // namespace lanewise::onnx
