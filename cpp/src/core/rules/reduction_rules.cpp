#include "core/rules/reduction_rules.h"

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/rules/promotion.h"

namespace lanewise {
namespace {

bool needs_an_element(Reduction op) {
  return op == Reduction::kMax || op == Reduction::kMin || gives_index(op);
}

DataType default_type(Reduction op, DataType x) {
  switch (op) {
    case Reduction::kSum:
      if (is_data_type_float(x)) return x;
      return is_integer(x) && !is_signed_integer(x) ? DataType::U64 : DataType::S64;
    case Reduction::kMean:
    case Reduction::kVar:
    case Reduction::kStd:
      return is_data_type_float(x) ? x : DataType::F64;
    case Reduction::kArgmax:
    case Reduction::kArgmin:
      return DataType::S64;
    case Reduction::kAny:
    case Reduction::kAll:
      return DataType::BOOL;
    default:
      return x;
  }
}

}  // namespace

const char* to_string(Reduction op) {
  static constexpr const char* kNames[] = {"sum", "mean",   "var",    "std", "max",
                                           "min", "argmax", "argmin", "any", "all"};
  return kNames[static_cast<size_t>(op)];
}

Status reduced_axes(const ReductionInfo& info, size_t rank, AxisSet& axes) {
  axes = info.axes ? 0 : (AxisSet{1} << rank) - 1;
  if (!info.axes) return {};
  PerAxis<size_t> listed;
  LANEWISE_RETURN_ON_ERROR(normalize_axes(to_string(info.op), *info.axes, rank, listed));
  for (const size_t axis : listed) axes |= AxisSet{1} << axis;
  return {};
}

Status reduction_shape(const ReductionInfo& info, ShapeIn x, ShapeOut& shape) {
  const char* op = to_string(info.op);
  if (gives_index(info.op) && info.axes && info.axes->size() != 1) {
    return invalid_type(op, "expected one axis or none, got ", *info.axes);
  }
  shape.emplace();
  if (x == nullptr) {
    if (info.axes || info.keepdims) shape.reset();
    return {};
  }
  AxisSet axes = 0;
  LANEWISE_RETURN_ON_ERROR(reduced_axes(info, x->size(), axes));
  for (size_t axis = 0; axis < x->size(); ++axis) {
    if (!contains(axes, axis)) {
      shape->push_back((*x)[axis]);
    } else if ((*x)[axis] == 0 && needs_an_element(info.op)) {
      return invalid_value(op, "expected an element along axis ", axis, ", got x of shape ", *x);
    } else if (info.keepdims) {
      shape->push_back(1);
    }
  }
  return {};
}

Status reduction_type(const ReductionInfo& info, DataType x, DataType& type) {
  const char* op = to_string(info.op);
  LANEWISE_RETURN_ON_ERROR(check_numeric(op, "x", x));
  if (info.ddof != 0 && !takes_ddof(info.op)) {
    return invalid_value(op, "expected no ddof, got ", info.ddof);
  }
  type = info.dtype == DataType::UNKNOWN ? default_type(info.op, x) : info.dtype;
  if (info.dtype != DataType::UNKNOWN && !takes_dtype(info.op)) {
    return invalid_value(op, "expected no dtype, got ", type);
  }
  if (is_numeric(type)) return {};
  return invalid_type(op, "expected a bool, integer or float type for dtype, got ", type);
}

}  // namespace lanewise
