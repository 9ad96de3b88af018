#include "lanewise/ne_layers.h"

#include <memory>

#include "core/errors.h"
#include "kernels/common/checks.h"
#include "kernels/quantized/cpu_dequantizing_kernel.h"
#include "kernels/quantized/cpu_quantized_product_kernel.h"
#include "kernels/resize/cpu_resize_kernel.h"
#include "kernels/sliding/cpu_pool_kernel.h"
#include "runtime/functions/try_out.h"

namespace lanewise {
namespace {

PerAxis<int64_t> by_axis(Size2D size) {
  return {static_cast<int64_t>(size.height), static_cast<int64_t>(size.width)};
}

SlidingOptions sliding_of(const PadStrideInfo& info, Size2D dilation = {1, 1}) {
  SlidingOptions options{by_axis(info.stride()), by_axis(dilation), by_axis(info.pad_before()),
                         by_axis(info.pad_after())};
  options.ceil_mode = info.round() == DimensionRoundingType::CEIL;
  return options;
}

const TensorShape& shape_with_rank(const char* op, const char* name, const ITensorInfo* info,
                                   size_t rank) {
  check_input(op, name, info).throw_if_error();
  if (info->num_dimensions() == rank) return info->tensor_shape();
  throw Error(invalid_value(op, "expected ", name, " with ", rank, " axes, got shape ",
                            info->tensor_shape()));
}

auto mat_mul(const ITensorInfo* lhs, const ITensorInfo* rhs, ITensorInfo* dst,
             const MatMulInfo& info, const ActivationLayerInfo& activation) {
  MatMulOptions options;
  if (dst != nullptr) options.type = dst->data_type();
  options.transposes_a = info.adj_lhs();
  options.transposes_b = info.adj_rhs();
  options.activation = activation;
  return configured_product<CpuMatMulKernel>(lhs, rhs, nullptr, dst, options);
}

auto fully_connected(const ITensorInfo* input, const ITensorInfo* weights,
                     const ITensorInfo* biases, ITensorInfo* output,
                     const FullyConnectedLayerInfo& info) {
  const int64_t depth =
      shape_with_rank("matmul", "weights", weights, 2)[info.transpose_weights ? 1 : 0];
  MatMulOptions options;
  options.transposes_b = info.transpose_weights;
  options.flattens_a =
      input != nullptr && input->num_dimensions() > 2 && input->tensor_shape().end()[-1] != depth;
  options.activation = info.activation_info;
  return configured_product<CpuMatMulKernel>(input, weights, biases, output, options);
}

auto convolution(const ITensorInfo* input, const ITensorInfo* weights, const ITensorInfo* biases,
                 ITensorInfo* output, const PadStrideInfo& info, Size2D dilation,
                 const ActivationLayerInfo& activation, bool allows_winograd, unsigned groups) {
  shape_with_rank("conv", "x", input, 4);
  return configured_product<CpuConvKernel>(
      input, weights, biases, output,
      ConvOptions{sliding_of(info, dilation), groups, activation, allows_winograd});
}

auto pooling(const ITensorInfo* input, ITensorInfo* output, const PoolingLayerInfo& info) {
  const TensorShape& shape = shape_with_rank("pool", "x", input, 4);
  const TensorShape size =
      info.is_global_pooling ? TensorShape{shape[2], shape[3]} : by_axis(info.pool_size);
  const PoolOptions options{info.pool_type == PoolingType::AVG, size,
                            sliding_of(info.pad_stride_info), !info.exclude_padding};
  return CpuDequantizingKernel::around("pool", input, output,
                                       [&](const ITensorInfo* x, ITensorInfo* result) {
                                         return configured<CpuPoolKernel>(x, result, options);
                                       });
}

auto scale(const ITensorInfo* input, ITensorInfo* output, const ScaleKernelInfo& info) {
  check_input("resize", "x", input).throw_if_error();
  const TensorShape& shape =
      shape_with_rank("resize", "out", output, std::max<size_t>(input->num_dimensions(), 2));
  const ResizeMode mode =
      info.interpolation_policy == InterpolationPolicy::NEAREST_NEIGHBOR ? ResizeMode::kNearest
      : info.interpolation_policy == InterpolationPolicy::BICUBIC        ? ResizeMode::kCubic
                                                                         : ResizeMode::kLinear;
  const ResizeOptions options{
      {-2, -1}, {shape.end() - 2, 2}, mode, info.antialias, info.align_corners};
  return CpuDequantizingKernel::around("resize", input, output,
                                       [&](const ITensorInfo* x, ITensorInfo* result) {
                                         return configured<CpuResizeKernel>(x, result, options);
                                       });
}

}  // namespace

void NEMatMul::configure(const ITensor* lhs, const ITensor* rhs, ITensor* dst,
                         const MatMulInfo& info, const CpuMatMulSettings& /*settings*/,
                         const ActivationLayerInfo& act_info) {
  bind(mat_mul(info_of(lhs), info_of(rhs), info_of(dst), info, act_info),
       {{ACL_SRC_0, lhs}, {ACL_SRC_1, rhs}, {ACL_DST, dst}});
}

Status NEMatMul::validate(const ITensorInfo* lhs, const ITensorInfo* rhs, const ITensorInfo* dst,
                          const MatMulInfo& info, const CpuMatMulSettings& /*settings*/,
                          const ActivationLayerInfo& act_info) {
  return try_out(dst, [&](ITensorInfo* copy) { mat_mul(lhs, rhs, copy, info, act_info); });
}

void NEFullyConnectedLayer::configure(const ITensor* input, const ITensor* weights,
                                      const ITensor* biases, ITensor* output,
                                      const FullyConnectedLayerInfo& fc_info) {
  bind(fully_connected(info_of(input), info_of(weights), info_of(biases), info_of(output), fc_info),
       {{ACL_SRC_0, input}, {ACL_SRC_1, weights}, {ACL_SRC_2, biases}, {ACL_DST, output}});
}

Status NEFullyConnectedLayer::validate(const ITensorInfo* input, const ITensorInfo* weights,
                                       const ITensorInfo* biases, const ITensorInfo* output,
                                       const FullyConnectedLayerInfo& fc_info) {
  return try_out(
      output, [&](ITensorInfo* copy) { fully_connected(input, weights, biases, copy, fc_info); });
}

void NEConvolutionLayer::configure(const ITensor* input, const ITensor* weights,
                                   const ITensor* biases, ITensor* output,
                                   const PadStrideInfo& conv_info,
                                   const WeightsInfo& /*weights_info*/, const Size2D& dilation,
                                   const ActivationLayerInfo& act_info, bool enable_fast_math,
                                   unsigned num_groups) {
  bind(convolution(info_of(input), info_of(weights), info_of(biases), info_of(output), conv_info,
                   dilation, act_info, enable_fast_math, num_groups),
       {{ACL_SRC_0, input}, {ACL_SRC_1, weights}, {ACL_SRC_2, biases}, {ACL_DST, output}});
}

Status NEConvolutionLayer::validate(const ITensorInfo* input, const ITensorInfo* weights,
                                    const ITensorInfo* biases, const ITensorInfo* output,
                                    const PadStrideInfo& conv_info,
                                    const WeightsInfo& /*weights_info*/, const Size2D& dilation,
                                    const ActivationLayerInfo& act_info, bool enable_fast_math,
                                    unsigned num_groups) {
  return try_out(output, [&](ITensorInfo* copy) {
    convolution(input, weights, biases, copy, conv_info, dilation, act_info, enable_fast_math,
                num_groups);
  });
}

void NEPoolingLayer::configure(const ITensor* input, ITensor* output,
                               const PoolingLayerInfo& pool_info) {
  bind(pooling(info_of(input), info_of(output), pool_info), {{ACL_SRC, input}, {ACL_DST, output}});
}

Status NEPoolingLayer::validate(const ITensorInfo* input, const ITensorInfo* output,
                                const PoolingLayerInfo& pool_info) {
  return try_out(output, [&](ITensorInfo* copy) { pooling(input, copy, pool_info); });
}

void NEScale::configure(const ITensor* input, ITensor* output, const ScaleKernelInfo& info) {
  bind(scale(info_of(input), info_of(output), info), {{ACL_SRC, input}, {ACL_DST, output}});
}

Status NEScale::validate(const ITensorInfo* input, const ITensorInfo* output,
                         const ScaleKernelInfo& info) {
  return try_out(output, [&](ITensorInfo* copy) { scale(input, copy, info); });
}

}  // namespace lanewise
