#pragma once

// What a reduction is asked to do, and the shape and type of its result.

#include <cstdint>
#include <optional>

#include "core/internal.h"
#include "core/rules/shape_rules.h"
#include "lanewise/data_type.h"

namespace lanewise {

enum class Reduction { kSum, kMean, kVar, kStd, kMax, kMin, kArgmax, kArgmin, kAny, kAll };

/// The name of the Python function, which messages use.
LANEWISE_INTERNAL const char* to_string(Reduction op);

constexpr bool takes_dtype(Reduction op) { return op == Reduction::kSum || op == Reduction::kMean; }
constexpr bool takes_ddof(Reduction op) { return op == Reduction::kVar || op == Reduction::kStd; }
constexpr bool gives_index(Reduction op) {
  return op == Reduction::kArgmax || op == Reduction::kArgmin;
}

struct ReductionInfo {
  explicit ReductionInfo(Reduction reduction = Reduction::kSum) : op(reduction) {}

  Reduction op;
  /// Nothing means every axis. argmax and argmin take that or one axis.
  std::optional<PerAxis<int64_t>> axes;
  bool keepdims = false;
  /// For sum and mean: the type of the result, to which each element is cast first.
  DataType dtype = DataType::UNKNOWN;
  /// For var and std: the divisor is the count less this.
  double ddof = 0;
};

/// A bit for each axis.
using AxisSet = uint32_t;

constexpr bool contains(AxisSet axes, size_t axis) { return ((axes >> axis) & 1) != 0; }

LANEWISE_INTERNAL Status reduced_axes(const ReductionInfo& info, size_t rank, AxisSet& axes);

LANEWISE_INTERNAL Status reduction_shape(const ReductionInfo& info, ShapeIn x, ShapeOut& shape);

/// NumPy's result type.
LANEWISE_INTERNAL Status reduction_type(const ReductionInfo& info, DataType x, DataType& type);

}  // namespace lanewise
