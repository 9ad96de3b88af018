#include "core/rules/shape_rules.h"

#include <algorithm>

#include "core/errors.h"

namespace lanewise {
namespace {

/// Makes `extent` whichever of the two is known. False if both are, and differ.
bool unify(int64_t& extent, int64_t other) {
  if (extent == kUnknownExtent) extent = other;
  return other == kUnknownExtent || extent == other;
}

/// As above, for whole shapes. `shape` is unchanged on failure.
bool unify(ShapeOut& shape, ShapeIn other) {
  if (other == nullptr || (shape && *shape == *other)) return true;
  TensorShape unified = *other;
  if (shape) {
    if (shape->size() != unified.size()) return false;
    for (size_t axis = 0; axis < unified.size(); ++axis) {
      if (!unify(unified[axis], (*shape)[axis])) return false;
    }
  }
  shape = unified;
  return true;
}

Status same_shape(std::string_view op, const char* first_name, ShapeIn first,
                  const char* second_name, ShapeIn second, ShapeOut& shape) {
  shape.reset();
  if (first != nullptr) shape.emplace(*first);
  if (unify(shape, second)) return {};
  return invalid_value(op, "expected ", second_name, " to have ", first_name, "'s shape ", *first,
                       ", got ", *second);
}

/// The product of the extents that are known, or nothing if it overflows.
std::optional<int64_t> known_product(const TensorShape& shape) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  int64_t product = 1;
  for (const int64_t extent : shape) {
    if (extent != kUnknownExtent && __builtin_mul_overflow(product, extent, &product)) return {};
  }
  return product;
}

}  // namespace

Status normalize_axis(std::string_view op, int64_t axis, size_t rank, size_t& normalized) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    return failure(ErrorCode::INVALID_AXIS, op, "expected an axis of a tensor of rank ", rank,
                   ", got axis ", axis);
  }
  normalized = axis < 0 ? axis + count : axis;
  return {};
}

Status normalize_axes(std::string_view op, const PerAxis<int64_t>& axes, size_t rank,
                      PerAxis<size_t>& normalized) {
  normalized = {};
  for (const int64_t given : axes) {
    size_t axis = 0;
    LANEWISE_RETURN_ON_ERROR(normalize_axis(op, given, rank, axis));
    if (std::find(normalized.begin(), normalized.end(), axis) != normalized.end())
      return invalid_value(op, "expected axes with none repeated, got ", axes);
    normalized.push_back(axis);
  }
  return {};
}

Status broadcast_shape(std::string_view op, std::string_view name, ShapeIn operand,
                       ShapeOut& shape) {
  if (operand == nullptr) shape.reset();
  if (!shape || *shape == *operand) return {};
  const bool is_longer = operand->size() > shape->size();
  TensorShape result = is_longer ? *operand : *shape;
  const TensorShape& shorter = is_longer ? *shape : *operand;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& extent = result[result.size() - shorter.size() + axis];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != 1 && !unify(extent, shorter[axis])) {
      return invalid_value(op, "expected ", name, " to broadcast with shape ", *shape, ", got ",
                           *operand);
    }
  }
  shape = result;
  return {};
}

Status add_mul_add_shape(ShapeIn x1, ShapeIn x2, ShapeIn mul, ShapeIn add, int64_t axis,
                         ShapeOut& shape) {
  constexpr const char* kOp = "add_mul_add";
  LANEWISE_RETURN_ON_ERROR(same_shape(kOp, "x1", x1, "x2", x2, shape));
  int64_t free_channels = kUnknownExtent;
  size_t channel_axis = 0;
  if (shape) LANEWISE_RETURN_ON_ERROR(normalize_axis(kOp, axis, shape->size(), channel_axis));
  int64_t& channels = shape ? (*shape)[channel_axis] : free_channels;
  for (const auto& [name, vector] : {std::pair{"mul", mul}, std::pair{"add", add}}) {
    if (vector != nullptr && (vector->size() != 1 || !unify(channels, (*vector)[0]))) {
      return invalid_value(kOp, "expected ", name, " to be 1-D along axis ", axis, ", of shape ",
                           TensorShape{channels}, ", got ", *vector);
    }
  }
  return {};
}

Status select_shape(ShapeIn cond, ShapeIn x, ShapeIn y, ShapeOut& shape) {
  LANEWISE_RETURN_ON_ERROR(same_shape("select", "x", x, "y", y, shape));
  if (cond == nullptr) return {};
  const bool agrees = cond->size() == 1
                          ? !shape || (!shape->empty() && unify((*shape)[0], (*cond)[0]))
                          : unify(shape, cond);
  if (agrees || !shape) return {};
  return invalid_value("select", "expected cond to have x's shape ", *shape,
                       " or to be 1-D over axis 0, got ", *cond);
}

Status where_shape(ShapeIn cond, ShapeIn x, ShapeIn y, ShapeOut& shape) {
  shape.emplace();
  for (const auto& [name, operand] : {std::pair{"cond", cond}, {"x", x}, {"y", y}}) {
    if (operand != nullptr)
      LANEWISE_RETURN_ON_ERROR(broadcast_shape("where", name, operand, shape));
  }
  if (cond == nullptr || x == nullptr || y == nullptr) shape.reset();
  return {};
}

Status reshape_shape(ShapeIn x, const TensorShape& requested, TensorShape& shape) {
  constexpr const char* kOp = "reshape";
  shape = requested;
  int64_t* free_extent = nullptr;
  for (int64_t& extent : shape) {
    if (extent >= 0) continue;
    if (extent != -1 || free_extent != nullptr) {
      return invalid_value(kOp, "expected a shape with no negative extent but one -1, got ",
                           requested);
    }
    free_extent = &extent;
  }
  const auto fixed = known_product(requested);
  if (!fixed) return invalid_value(kOp, "expected under 2^63 elements, got shape ", requested);
  if (free_extent != nullptr && *fixed == 0) {
    return invalid_value(kOp, "expected no -1 beside an extent of 0, got shape ", requested);
  }
  if (x == nullptr) return {};

  const auto count = known_product(*x);
  if (!count) return invalid_value(kOp, "expected under 2^63 elements, got x of shape ", *x);
  bool agrees = true;
  if (*count > 0 && std::find(x->begin(), x->end(), kUnknownExtent) != x->end()) {
    agrees = free_extent != nullptr || *fixed % *count == 0;
  } else if (free_extent != nullptr) {
    *free_extent = *count / *fixed;
    agrees = *count % *fixed == 0;
  } else {
    agrees = *count == *fixed;
  }
  if (agrees) return {};
  return invalid_value(kOp, "expected a shape with as many elements as x's ", *x, ", got ",
                       requested);
}

Status normalize_permutation(const PerAxis<int64_t>& axes, size_t rank,
                             PerAxis<size_t>& permutation) {
  if (axes.size() != rank)
    return invalid_value("transpose", "expected ", rank, " axes, got ", axes);
  return normalize_axes("transpose", axes, rank, permutation);
}

std::optional<size_t> reshaped_channel_axis(const TensorShape& from, size_t axis,
                                            const TensorShape& to) {
  const auto outer_count = [](const TensorShape& shape, size_t end) {
    return known_product(TensorShape(shape.begin(), end));
  };
  for (size_t candidate = 0; candidate < to.size(); ++candidate) {
    if (to[candidate] == from[axis] && outer_count(to, candidate) == outer_count(from, axis)) {
      return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace lanewise
