#include "registry/desc_checks.h"

#include <algorithm>

#include "core/errors.h"
#include "core/tensor/overlap.h"
#include "core/tensor/quantization.h"
#include "kernels/common/checks.h"

namespace lanewise {
namespace {

/// The least that a shape can be: 1 for what is unknown, except along the channel axis.
TensorShape least_shape(const std::optional<TensorShape>& known, const QuantizationInfo& scales) {
  const size_t rank = std::min(scales.axis().value_or(0), max_rank - 1) + 1;
  TensorShape shape = known ? *known : TensorShape::filled(rank, TensorDesc::kUnknown);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != TensorDesc::kUnknown) continue;
    shape[axis] = scales.axis() == axis ? static_cast<int64_t>(scales.scale().size()) : 1;
  }
  return shape;
}

Status check_matches(std::string_view op, Position position, const ITensor* tensor,
                     const TensorDesc& desc) {
  LANEWISE_RETURN_ON_ERROR(check_allocated(op, position, tensor));
  return check_info_matches(op, position, *tensor->info(), desc);
}

Status check_desc(std::string_view op, Position position, const TensorDesc& desc) {
  const bool is_opaque = desc.data_type == DataType::BYTES;
  if (is_opaque ? desc.opaque_size == 0 : data_size_from_type(desc.data_type) == 0) {
    return invalid_type(op, "expected ", position, " to have a type of a known size, got ", desc);
  }
  const auto is_invalid = [](int64_t extent) { return extent < TensorDesc::kUnknown; };
  if (desc.shape && std::any_of(desc.shape->begin(), desc.shape->end(), is_invalid)) {
    return invalid_value(op, "expected ", position, " to have no negative extent, got ", desc);
  }
  if (is_data_type_quantized(desc.data_type)) {
    LANEWISE_RETURN_ON_ERROR(check_quantization(op, to_string(position), desc.data_type,
                                                least_shape(desc.shape, desc.quantization),
                                                desc.quantization));
  }
  if (desc.is_shape_known()) {
    try {
      desc.to_info();
    } catch (const Error&) {
      return invalid_value(op, "expected ", position, " of under 2^61 bytes, got ", desc);
    }
  }
  return desc.value != nullptr ? check_matches(op, position, desc.value, desc) : Status();
}

}  // namespace

std::string to_string(Position position) {
  return std::string(position.role) + " " + std::to_string(position.index);
}

Status check_allocated(std::string_view op, Position position, const ITensor* tensor) {
  const ITensorInfo* info = info_of(tensor);
  if (info == nullptr) return invalid_value(op, "expected a tensor for ", position, ", got null");
  if (!info->is_initialized() || (tensor->buffer() == nullptr && info->total_size() > 0)) {
    return invalid_value(op, "expected ", position, " to be initialised and allocated");
  }
  return {};
}

Status check_info_matches(std::string_view op, Position position, const ITensorInfo& info,
                          const TensorDesc& desc) {
  TensorDesc actual(info);
  actual.opaque_name = desc.opaque_name;
  if (actual == desc) return {};
  if (actual.data_type != desc.data_type || actual.opaque_size != desc.opaque_size) {
    return invalid_type(op, "expected ", position, " to be ", desc, ", got ", actual);
  }
  return invalid_value(op, "expected ", position, " to be ", desc, ", got ", actual);
}

Status check_descs(std::string_view op, const char* role, const std::vector<TensorDesc>& descs) {
  for (size_t i = 0; i < descs.size(); ++i) {
    LANEWISE_RETURN_ON_ERROR(check_desc(op, {role, i}, descs[i]));
  }
  return {};
}

Status check_outputs(std::string_view op, const std::vector<ITensor*>& outputs,
                     const std::vector<TensorDesc>& descs) {
  if (outputs.size() != descs.size()) {
    return invalid_value(op, "expected ", descs.size(), " output(s), got ", outputs.size());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Position position{"output", i};
    LANEWISE_RETURN_ON_ERROR(check_matches(op, position, outputs[i], descs[i]));
    if (outputs[i]->is_read_only()) {
      return invalid_value(op, "expected ", position, " to be writable, got a const tensor");
    }
    if (overlaps_itself(*outputs[i]->info())) {
      return invalid_value(op, "expected ", position, " not to overlap itself");
    }
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (share_bytes(*outputs[i], *outputs[earlier])) {
        return invalid_value(op, "expected ", position, " not to overlap output ", earlier);
      }
    }
  }
  return {};
}

TensorInfo stand_in_for(const TensorDesc& desc) {
  const bool is_quantized = is_data_type_quantized(desc.data_type);
  return desc.with_shape(least_shape({}, is_quantized ? desc.quantization : QuantizationInfo()))
      .to_info();
}

}  // namespace lanewise
