#pragma once

#include "check.h"

namespace layers {

using namespace lanewise;

inline void use_products() {
  const float numbers[] = {1, 2, 3, 4};
  const Tensor matrix = Tensor::wrap(numbers, {2, 2});
  Tensor product;
  const MatMulInfo info = MatMulInfo().adj_lhs(true).adj_rhs(false);
  CHECK(info.adj_lhs() && !info.adj_rhs());
  CHECK(NEMatMul::validate(matrix.info(), matrix.info(), product.info(), info));
  NEMatMul matmul;
  matmul.configure(&matrix, &matrix, &product, info, CpuMatMulSettings());
  product.allocate();
  matmul.run();
  CHECK(product.data<float>()[1] == 14);

  const Tensor image = Tensor::wrap(numbers, {1, 2, 2});
  const Tensor weights = Tensor::wrap(numbers, {4, 1});
  const Tensor bias = Tensor::wrap(numbers, {1});
  Tensor score;
  FullyConnectedLayerInfo options;
  options.transpose_weights = false;
  options.activation_info = ActivationLayerInfo::ActivationFunction::SQUARE;
  NEFullyConnectedLayer dense;
  dense.configure(&image, &weights, &bias, &score, options);
  score.allocate();
  dense.run();
  CHECK(score.data<float>()[0] == 31 * 31);
}

inline void use_images() {
  const float numbers[] = {1, 2, 3, 4};
  const Tensor image = Tensor::wrap(numbers, {1, 1, 2, 2});
  const PadStrideInfo left(1, 2, 1, 0, 0, 0, DimensionRoundingType::FLOOR);
  CHECK(left.stride().height == 2 && left.pad_before().width == 1 && left.pad_after().width == 0);
  CHECK(left.round() != DimensionRoundingType::CEIL);
  Tensor features;
  NEConvolutionLayer convolution;
  convolution.configure(&image, &image, nullptr, &features, left, WeightsInfo(), Size2D(1, 1));
  features.allocate();
  convolution.run();
  CHECK(features.data<float>()[0] == 14 && features.data<float>()[1] == 30);

  for (const PoolingType type : {PoolingType::MAX, PoolingType::AVG}) {
    Tensor pooled;
    NEPoolingLayer pooling;
    pooling.configure(&image, &pooled, PoolingLayerInfo(type));
    pooled.allocate();
    pooling.run();
    CHECK(pooled.data<float>()[0] == (type == PoolingType::MAX ? 4 : 2.5F));
  }

  using Policy = InterpolationPolicy;
  for (const Policy policy : {Policy::NEAREST_NEIGHBOR, Policy::BILINEAR, Policy::BICUBIC}) {
    float centre = 0;
    Tensor pixel = Tensor::wrap(&centre, {1, 1, 1, 1});
    NEScale scale;
    scale.configure(&image, &pixel, ScaleKernelInfo{policy});
    scale.run();
    CHECK(centre == (policy == Policy::NEAREST_NEIGHBOR ? 4 : 2.5F));
  }
}

inline void use_all() {
  use_products();
  use_images();
}

}  // namespace layers
