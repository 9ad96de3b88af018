#pragma once

// The output shape of each operator. Validation passes known shapes; inference may not know an
// extent or even a rank. A rule refuses only what is certainly wrong, and keeps what is known.

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/internal.h"
#include "lanewise/status.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

inline constexpr int64_t kUnknownExtent = -1;

/// A shape that a rule reads; null for an unknown rank.
using ShapeIn = const TensorShape*;
/// A shape that a rule gives; empty for an unknown rank.
using ShapeOut = std::optional<TensorShape>;

/// Counts a negative axis from the end.
LANEWISE_INTERNAL Status normalize_axis(std::string_view op, int64_t axis, size_t rank,
                                        size_t& normalized);

/// The same for several, of which none may be repeated.
Status normalize_axes(std::string_view op, const PerAxis<int64_t>& axes, size_t rank,
                      PerAxis<size_t>& normalized);

/// Broadcasts `operand` into `shape` by NumPy's rule. Start from a scalar's shape.
LANEWISE_INTERNAL Status broadcast_shape(std::string_view op, std::string_view name,
                                         ShapeIn operand, ShapeOut& shape);

LANEWISE_INTERNAL Status add_mul_add_shape(ShapeIn x1, ShapeIn x2, ShapeIn mul, ShapeIn add,
                                           int64_t axis, ShapeOut& shape);

LANEWISE_INTERNAL Status select_shape(ShapeIn cond, ShapeIn x, ShapeIn y, ShapeOut& shape);

LANEWISE_INTERNAL Status where_shape(ShapeIn cond, ShapeIn x, ShapeIn y, ShapeOut& shape);

/// `requested` may hold one -1, which stays unknown unless the input determines it.
LANEWISE_INTERNAL Status reshape_shape(ShapeIn x, const TensorShape& requested, TensorShape& shape);

/// Checks that `axes` is a permutation of `rank` axes, and counts them all from the start.
LANEWISE_INTERNAL Status normalize_permutation(const PerAxis<int64_t>& axes, size_t rank,
                                               PerAxis<size_t>& permutation);

template <class Axis>
PerAxis<int64_t> permuted(const PerAxis<int64_t>& values, const PerAxis<Axis>& axes) {
  PerAxis<int64_t> result;
  for (const Axis axis : axes) result.push_back(values[axis]);
  return result;
}

/// The axis of `to` that holds the same channels as `axis` of `from`, when one is reshaped to the
/// other; nothing if the reshape breaks them up.
LANEWISE_INTERNAL std::optional<size_t> reshaped_channel_axis(const TensorShape& from, size_t axis,
                                                              const TensorShape& to);

}  // namespace lanewise
