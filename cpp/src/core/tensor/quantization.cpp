#include "core/tensor/quantization.h"

#include <cmath>
#include <utility>

#include "core/errors.h"

namespace lanewise {
namespace {

const std::vector<float> kNoScales;
const std::vector<int32_t> kNoOffsets;

}  // namespace

struct QuantizationInfo::Parameters {
  std::vector<float> scales;
  std::vector<int32_t> offsets;
};

QuantizationInfo::QuantizationInfo(float scale, int32_t offset)
    : parameters_(std::make_shared<Parameters>(Parameters{{scale}, {offset}})) {}

QuantizationInfo::QuantizationInfo(std::vector<float> scales, std::vector<int32_t> offsets,
                                   size_t axis)
    : axis_(axis) {
  if (scales.size() != offsets.size()) {
    throw Error(invalid_value("QuantizationInfo", "expected an offset for each of ", scales.size(),
                              " scales, got ", offsets.size()));
  }
  parameters_ = std::make_shared<Parameters>(Parameters{std::move(scales), std::move(offsets)});
}

const std::vector<float>& QuantizationInfo::scale() const {
  return parameters_ ? parameters_->scales : kNoScales;
}

const std::vector<int32_t>& QuantizationInfo::offset() const {
  return parameters_ ? parameters_->offsets : kNoOffsets;
}

Status check_quantization(std::string_view op, std::string_view name, DataType type,
                          const TensorShape& shape, const QuantizationInfo& quantization) {
  if (quantization.empty()) {
    return invalid_value(op, "expected ", name, " of type ", type, " to have a scale, got none");
  }
  for (const float scale : quantization.scale()) {
    if (!std::isfinite(scale) || scale <= 0) {
      return invalid_value(op, "expected a finite, positive scale for ", name, ", got ", scale);
    }
  }
  const CodeRange codes = code_range(type);
  for (const int32_t offset : quantization.offset()) {
    if (offset < codes.lowest || offset > codes.highest) {
      return invalid_value(op, "expected a zero point from ", codes.lowest, " to ", codes.highest,
                           " for ", name, ", got ", offset);
    }
  }
  const auto channels = static_cast<int64_t>(quantization.scale().size());
  if (const auto axis = quantization.axis();
      axis && (*axis >= shape.size() || shape[*axis] != channels)) {
    return invalid_value(op, "expected ", name, " to have ", channels, " channels on axis ", *axis,
                         ", as its quantization does, got shape ", shape);
  }
  return {};
}

std::string to_string(const QuantizationInfo& quantization) {
  if (quantization.empty()) return "no quantization";
  if (const auto axis = quantization.axis()) {
    return text_of(quantization.scale().size()) + " scales on axis " + text_of(*axis);
  }
  return "scale " + text_of(quantization.scale()[0]) + " and zero point " +
         text_of(quantization.offset()[0]);
}

}  // namespace lanewise
