#include "core/rules/normalization_rules.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/rules/promotion.h"

namespace lanewise {
namespace {

/// Broadcasts `operand` to `group`, which may learn an extent but not grow.
bool fits(const TensorShape& operand, TensorShape& group) {
  if (operand.size() > group.size()) return false;
  for (size_t axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] == 1 || operand[axis] == kUnknownExtent) continue;
    int64_t& extent = group[group.size() - operand.size() + axis];
    if (extent == kUnknownExtent) extent = operand[axis];
    if (extent != operand[axis]) return false;
  }
  return true;
}

}  // namespace

const char* to_string(Normalization op) {
  static constexpr const char* kNames[] = {"softmax", "log_softmax", "layer_norm", "rms_norm"};
  return kNames[static_cast<size_t>(op)];
}

Status group_axes(const NormalizationInfo& info, size_t rank, PerAxis<size_t>& axes) {
  LANEWISE_RETURN_ON_ERROR(normalize_axes(to_string(info.op), info.axes, rank, axes));
  std::sort(axes.begin(), axes.end());
  return {};
}

Status normalization_shape(const NormalizationInfo& info, ShapeIn x, ShapeIn weight, ShapeIn bias,
                           ShapeOut& shape) {
  const char* op = to_string(info.op);
  if (!std::isfinite(info.epsilon) || info.epsilon < 0) {
    return invalid_value(op, "expected eps to be finite and not negative, got ", info.epsilon);
  }
  PerAxis<size_t> axes;
  auto group = TensorShape::filled(info.axes.size(), kUnknownExtent);
  if (x != nullptr) LANEWISE_RETURN_ON_ERROR(group_axes(info, x->size(), axes));
  for (size_t i = 0; i < axes.size(); ++i) group[i] = (*x)[axes[i]];

  for (const auto& [name, operand] : {std::pair{"weight", weight}, std::pair{"bias", bias}}) {
    if (operand != nullptr && !fits(*operand, group)) {
      return invalid_value(op, "expected ", name, " to broadcast to the normalised axes' shape ",
                           group, ", got ", *operand);
    }
  }
  shape.reset();
  if (x != nullptr) shape.emplace(*x);
  for (size_t i = 0; i < axes.size(); ++i) (*shape)[axes[i]] = group[i];
  return {};
}

Status normalization_type(Normalization op, DataType x, DataType weight, DataType bias,
                          DataType& type) {
  LANEWISE_RETURN_ON_ERROR(check_numeric(to_string(op), "x", x));
  type = float_type_for(x);
  for (const auto& [name, operand] : {std::pair{"weight", weight}, std::pair{"bias", bias}}) {
    if (operand == DataType::UNKNOWN) continue;
    LANEWISE_RETURN_ON_ERROR(check_numeric(to_string(op), name, operand));
    type = promote_types(type, operand);
  }
  return {};
}

}  // namespace lanewise
