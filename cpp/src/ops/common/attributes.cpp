#include "ops/common/attributes.h"

#include <algorithm>

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/quantization.h"
#include "ops/common/cast.h"

namespace lanewise {
namespace {

using Kind = Value::Kind;

/// The items of a sequence, or a value that is not one as the only item.
std::vector<const Value*> items_of(const Value& value) {
  if (value.kind() != Kind::SEQUENCE) return {&value};
  std::vector<const Value*> items;
  for (const ValuePtr& item : value.as_sequence()) items.push_back(item.get());
  return items;
}

}  // namespace

const Value* Attributes::find(const char* name) const {
  const Value* value = primitive_.GetAttr(name).get();
  return value != nullptr && value->kind() != Kind::NONE ? value : nullptr;
}

void Attributes::refuse(const char* name, const std::string& wanted, ErrorCode code) const {
  const Value* value = find(name);
  throw Error(failure(code, op(), "expected ", wanted, " for attribute ", name, ", got ",
                      value != nullptr ? value->ToString() : "none"));
}

bool Attributes::flag(const char* name, std::optional<bool> fallback) const {
  if (fallback && find(name) == nullptr) return *fallback;
  return primitive_.RequireAttr(name, Kind::BOOL).as_bool();
}

int64_t Attributes::integer(const char* name, std::optional<int64_t> fallback) const {
  if (fallback && find(name) == nullptr) return *fallback;
  return primitive_.RequireAttr(name, Kind::INTEGER).as_integer();
}

double Attributes::real(const char* name, std::optional<double> fallback) const {
  if (fallback && find(name) == nullptr) return *fallback;
  return primitive_.RequireAttr(name, Kind::FLOAT).as_float();
}

std::string Attributes::text(const char* name, const char* fallback) const {
  if (fallback != nullptr && find(name) == nullptr) return fallback;
  return primitive_.RequireAttr(name, Kind::STRING).as_string();
}

DataType Attributes::data_type(const char* name, std::optional<DataType> fallback) const {
  if (fallback && find(name) == nullptr) return *fallback;
  const Value* value = find(name);
  if (value == nullptr || value->kind() != Kind::STRING) {
    return primitive_.RequireAttr(name, Kind::DATA_TYPE).as_data_type();
  }
  for (size_t slot = slot_of(DataType::BOOL); slot < kNumericTypeSlots; ++slot) {
    const auto type = static_cast<DataType>(slot);
    if (value->as_string() == to_string(type)) return type;
  }
  refuse(name, "a data type or the name of one");
}

std::optional<PerAxis<int64_t>> Attributes::integers(const char* name) const {
  const Value* value = find(name);
  if (value == nullptr) return std::nullopt;
  if (value->kind() == Kind::TENSOR) return integers_in(op(), name, value->as_tensor());
  PerAxis<int64_t> result;
  for (const Value* item : items_of(*value)) {
    if (item->kind() != Kind::INTEGER) refuse(name, "an integer or a sequence of integers");
    if (result.size() == max_rank) {
      refuse(name, "at most " + text_of(max_rank) + " integers", ErrorCode::INVALID_VALUE);
    }
    result.push_back(item->as_integer());
  }
  return result;
}

PerAxis<int64_t> Attributes::required_integers(const char* name) const {
  const auto values = integers(name);
  if (!values) refuse(name, "integers", ErrorCode::INVALID_VALUE);
  return *values;
}

std::optional<TensorDesc> Attributes::quantized(const char* name,
                                                const std::optional<TensorShape>& shape) const {
  const Value* value = find(name);
  if (value == nullptr) return std::nullopt;
  const auto require = [&](bool holds) {
    if (!holds) refuse(name, "(scale, zero point, 8 or 16-bit type) and an axis if per channel");
  };
  const std::vector<const Value*> parts = items_of(*value);
  const bool is_per_channel = parts.size() == 4 && parts[3]->kind() == Kind::INTEGER;
  require((parts.size() == 3 || is_per_channel) && parts[2]->kind() == Kind::DATA_TYPE);
  const DataType type = quantized_type(parts[2]->as_data_type());
  std::vector<float> scales;
  for (const Value* scale : items_of(*parts[0])) {
    require(scale->kind() == Kind::FLOAT || scale->kind() == Kind::INTEGER);
    scales.push_back(static_cast<float>(scale->as_float()));
  }
  std::vector<int32_t> offsets;
  for (const Value* offset : items_of(*parts[1])) {
    require(offset->kind() == Kind::INTEGER &&
            offset->as_integer() == static_cast<int32_t>(offset->as_integer()));
    offsets.push_back(static_cast<int32_t>(offset->as_integer()));
  }
  require(is_data_type_quantized(type) && scales.size() == offsets.size() &&
          (is_per_channel || scales.size() == 1));
  if (!is_per_channel) return TensorDesc(shape, type, QuantizationInfo(scales[0], offsets[0]));

  const int64_t axis = parts[3]->as_integer();
  if (!shape && axis < 0) {
    throw Error(failure(ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME, op(), "the axis of ", name,
                        " depends on a rank that is not known"));
  }
  size_t channel_axis = 0;
  normalize_axis(op(), axis, shape ? shape->size() : max_rank, channel_axis).throw_if_error();
  return TensorDesc(shape, type, {std::move(scales), std::move(offsets), channel_axis});
}

PerAxis<int64_t> integers_in(const std::string& op, const char* name, const ITensor& tensor) {
  const ITensorInfo& info = *tensor.info();
  if (!is_integer(info.data_type()) && info.num_elements() > 0) {
    throw Error(invalid_type(op, "expected integers for ", name, ", got ", info.data_type()));
  }
  if (info.num_dimensions() > 1 || info.num_elements() > static_cast<int64_t>(max_rank)) {
    throw Error(invalid_value(op, "expected a vector of at most ", max_rank, " integers for ", name,
                              ", got shape ", info.tensor_shape()));
  }
  if (info.num_elements() == 0) return {};
  const Tensor wide = cast_copy(tensor, DataType::S64);
  const auto* values = reinterpret_cast<const int64_t*>(wide.buffer());
  const auto count = static_cast<size_t>(info.num_elements());
  if (info.data_type() == DataType::U64 && *std::min_element(values, values + count) < 0) {
    throw Error(invalid_value(op, "expected ", name, " to fit int64, got a larger integer"));
  }
  return {values, count};
}

}  // namespace lanewise
