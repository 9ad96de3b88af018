#pragma once

// Values whose innermost axis is too short to fill vectors, such as the differences between all
// pairs of points. If they are made of much smaller arrays, another axis can be the innermost.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/ir/access.h"

namespace lanewise::graph {

/// An axis shorter than this does not fill an unrolled step even with the widest elements.
inline constexpr int64_t kShortAxis = 32;

/// Whether a load is contiguous or constant along an axis.
bool runs_along(const Access& load, size_t axis);

/// A long axis to put inside the others, if the innermost of `order` is short. Each load runs along
/// it or, if `may_pack`, is read often enough to be worth a copy that does.
std::optional<size_t> longer_inner_axis(const TensorShape& shape, const Strides& order,
                                        const std::vector<Access>& loads, bool may_pack);

/// The same order, but for this axis.
Strides with_innermost(Strides order, size_t axis);

}  // namespace lanewise::graph
