#pragma once

// What softmax and the norms are asked to do, and the shape and type of their results.

#include <cstddef>
#include <cstdint>

#include "core/internal.h"
#include "core/rules/shape_rules.h"
#include "lanewise/data_type.h"

namespace lanewise {

enum class Normalization { kSoftmax, kLogSoftmax, kLayerNorm, kRmsNorm };

/// The name of the Python function, which messages use.
LANEWISE_INTERNAL const char* to_string(Normalization op);

constexpr bool takes_weight(Normalization op) { return op >= Normalization::kLayerNorm; }
constexpr bool takes_bias(Normalization op) { return op == Normalization::kLayerNorm; }

struct NormalizationInfo {
  static constexpr double kDefaultEpsilon = 1e-5;

  Normalization op = Normalization::kSoftmax;
  /// Elements that differ only along these axes form a group, and are normalised together.
  PerAxis<int64_t> axes{-1};
  /// For the norms.
  double epsilon = kDefaultEpsilon;
};

/// The axes of a group, counted from the start and in increasing order.
Status group_axes(const NormalizationInfo& info, size_t rank, PerAxis<size_t>& axes);

/// The shape of x. The weight and bias broadcast to a group's shape, and may determine its extents.
/// Pass null for one that is absent.
Status normalization_shape(const NormalizationInfo& info, ShapeIn x, ShapeIn weight, ShapeIn bias,
                           ShapeOut& shape);

/// The float type of x, promoted with those of the weight and bias; UNKNOWN for one that is absent.
LANEWISE_INTERNAL Status normalization_type(Normalization op, DataType x, DataType weight,
                                            DataType bias, DataType& type);

}  // namespace lanewise
