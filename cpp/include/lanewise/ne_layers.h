#pragma once

// The functions that carry a network's weight. Images are (N, C, H, W) with any strides, so
// channels-last is a matter of strides, and an output that `configure` fills in follows its input's
// layout. No output may overlap an input. Weights whose values are marked constant are packed once,
// by `prepare()`; others are read afresh at each run.

#include "lanewise/export.h"
#include "lanewise/function.h"
#include "lanewise/itensor.h"
#include "lanewise/layer_infos.h"
#include "lanewise/status.h"

namespace lanewise {

// Each also takes tensors that are quantized per tensor. For a product those have 8 bits, the
// weights may have a scale for each output channel, and biases are floats, or int32 in units of the
// product of the scales. Its output may then be quantized, or hold floats, or in int32 the exact
// sums.

/// `numpy.matmul`, and then an activation.
class LANEWISE_API NEMatMul final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* lhs, const ITensor* rhs, ITensor* dst, const MatMulInfo& info = {},
                 const CpuMatMulSettings& settings = {}, const ActivationLayerInfo& act_info = {});
  static Status validate(const ITensorInfo* lhs, const ITensorInfo* rhs, const ITensorInfo* dst,
                         const MatMulInfo& info = {}, const CpuMatMulSettings& settings = {},
                         const ActivationLayerInfo& act_info = {});
};

/// `activation(input @ weights.T + biases)`. An input whose last axis is not that of the weights is
/// flattened after its first, and must be in C order. `biases` may be null.
class LANEWISE_API NEFullyConnectedLayer final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input, const ITensor* weights, const ITensor* biases,
                 ITensor* output, const FullyConnectedLayerInfo& fc_info = {});
  static Status validate(const ITensorInfo* input, const ITensorInfo* weights,
                         const ITensorInfo* biases, const ITensorInfo* output,
                         const FullyConnectedLayerInfo& fc_info = {});
};

/// Weights are (outputs, inputs / groups, H, W), and `biases` may be null. `enable_fast_math`
/// allows Winograd's method for constant float32 weights.
class LANEWISE_API NEConvolutionLayer final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input, const ITensor* weights, const ITensor* biases,
                 ITensor* output, const PadStrideInfo& conv_info,
                 const WeightsInfo& weights_info = {}, const Size2D& dilation = {1, 1},
                 const ActivationLayerInfo& act_info = {}, bool enable_fast_math = false,
                 unsigned num_groups = 1);
  static Status validate(const ITensorInfo* input, const ITensorInfo* weights,
                         const ITensorInfo* biases, const ITensorInfo* output,
                         const PadStrideInfo& conv_info, const WeightsInfo& weights_info = {},
                         const Size2D& dilation = {1, 1}, const ActivationLayerInfo& act_info = {},
                         bool enable_fast_math = false, unsigned num_groups = 1);
};

class LANEWISE_API NEPoolingLayer final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input, ITensor* output, const PoolingLayerInfo& pool_info);
  static Status validate(const ITensorInfo* input, const ITensorInfo* output,
                         const PoolingLayerInfo& pool_info);
};

/// Resizes the last two axes to those of the output, which must be initialised.
class LANEWISE_API NEScale final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input, ITensor* output, const ScaleKernelInfo& info);
  static Status validate(const ITensorInfo* input, const ITensorInfo* output,
                         const ScaleKernelInfo& info);
};

}  // namespace lanewise
