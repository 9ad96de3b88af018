#pragma once

// The options of the functions in ne_layers.h. As in Arm Compute Library, x and width come before y
// and height, although a tensor's shape is (N, C, H, W).

#include <cstddef>

#include "lanewise/activation_layer_info.h"

namespace lanewise {

struct Size2D {
  constexpr Size2D(size_t w = 0, size_t h = 0) : width(w), height(h) {}  // NOLINT(*-explicit-*)

  size_t width;
  size_t height;
};

enum class DimensionRoundingType { FLOOR, CEIL };

class PadStrideInfo {
 public:
  // NOLINTNEXTLINE(*-explicit-constructor)
  PadStrideInfo(unsigned stride_x = 1, unsigned stride_y = 1, unsigned pad_x = 0,
                unsigned pad_y = 0, DimensionRoundingType round = DimensionRoundingType::FLOOR)
      : PadStrideInfo(stride_x, stride_y, pad_x, pad_x, pad_y, pad_y, round) {}
  PadStrideInfo(unsigned stride_x, unsigned stride_y, unsigned pad_left, unsigned pad_right,
                unsigned pad_top, unsigned pad_bottom, DimensionRoundingType round)
      : stride_(stride_x, stride_y),
        before_(pad_left, pad_top),
        after_(pad_right, pad_bottom),
        round_(round) {}

  Size2D stride() const { return stride_; }
  /// Left and top, and right and bottom.
  Size2D pad_before() const { return before_; }
  Size2D pad_after() const { return after_; }
  DimensionRoundingType round() const { return round_; }

 private:
  Size2D stride_;
  Size2D before_;
  Size2D after_;
  DimensionRoundingType round_;
};

/// Whether the last two axes of each operand change places.
class MatMulInfo {
 public:
  bool adj_lhs() const { return adj_lhs_; }
  bool adj_rhs() const { return adj_rhs_; }
  MatMulInfo& adj_lhs(bool transposes) {
    adj_lhs_ = transposes;
    return *this;
  }
  MatMulInfo& adj_rhs(bool transposes) {
    adj_rhs_ = transposes;
    return *this;
  }

 private:
  bool adj_lhs_ = false;
  bool adj_rhs_ = false;
};

// These two keep their places among the arguments, and have nothing to set.
struct CpuMatMulSettings {};
struct WeightsInfo {};

struct FullyConnectedLayerInfo {
  ActivationLayerInfo activation_info = {};
  /// Whether the weights are (outputs, inputs), rather than (inputs, outputs).
  bool transpose_weights = true;
};

enum class PoolingType { MAX, AVG };

struct PoolingLayerInfo {
  /// Over the whole of each plane.
  explicit PoolingLayerInfo(PoolingType type) : pool_type(type), is_global_pooling(true) {}
  PoolingLayerInfo(PoolingType type, unsigned size, const PadStrideInfo& info = {},
                   bool excludes_padding = false)
      : PoolingLayerInfo(type, Size2D(size, size), info, excludes_padding) {}
  PoolingLayerInfo(PoolingType type, Size2D size, const PadStrideInfo& info = {},
                   bool excludes_padding = false)
      : pool_type(type),
        pool_size(size),
        pad_stride_info(info),
        exclude_padding(excludes_padding) {}

  PoolingType pool_type;
  Size2D pool_size;
  PadStrideInfo pad_stride_info;
  bool exclude_padding = false;
  bool is_global_pooling = false;
};

enum class InterpolationPolicy { NEAREST_NEIGHBOR, BILINEAR, BICUBIC };

/// Samples lie on pixel centres, and the edge repeats.
struct ScaleKernelInfo {
  InterpolationPolicy interpolation_policy = InterpolationPolicy::BILINEAR;
  bool align_corners = false;
  bool antialias = false;
};

}  // namespace lanewise
