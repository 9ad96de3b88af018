#include "kernels/common/checks.h"

#include <algorithm>

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/tensor/overlap.h"
#include "core/tensor/quantization.h"
#include "core/tensor/result_order.h"
#include "kernels/common/activation_bounds.h"

namespace lanewise {
namespace {

std::string type_text(const ITensorInfo& info) {
  const std::string name = to_string(info.data_type());
  return info.data_type() == DataType::BYTES ? text_of(info.element_size()) + " " + name : name;
}

}  // namespace

Status check_shape(std::string_view op, std::string_view name, const ITensorInfo& info,
                   const TensorShape& shape) {
  if (info.tensor_shape() == shape) return {};
  return invalid_value(op, "expected ", name, " of shape ", shape, ", got ", info.tensor_shape());
}

Status check_no_self_overlap(std::string_view op, std::string_view name, const ITensorInfo& info) {
  if (!overlaps_itself(info)) return {};
  return invalid_value(op, "expected ", name, " not to overlap itself, got strides ",
                       info.strides_in_bytes(), " for shape ", info.tensor_shape());
}

Status check_input(std::string_view op, std::string_view name, const ITensorInfo* info) {
  if (info == nullptr) return invalid_value(op, "expected a tensor for ", name, ", got null");
  if (!info->is_initialized()) return invalid_value(op, "expected ", name, " to be initialised");
  if (!is_data_type_quantized(info->data_type())) return {};
  return check_quantization(op, name, info->data_type(), info->tensor_shape(),
                            info->quantization_info());
}

Status check_output(std::string_view op, std::string_view name, const ITensorInfo* info,
                    const TensorShape& shape, const ITensorInfo& like) {
  if (info == nullptr) return invalid_value(op, "expected a tensor for ", name, ", got null");
  if (!info->is_initialized()) {
    // Broadcasting can ask for more than any tensor may hold.
    try {
      TensorInfo().init(shape, like.data_type(), like.element_size());
    } catch (const Error& error) {
      return error.status();
    }
    return {};
  }
  LANEWISE_RETURN_ON_ERROR(check_same_type(op, name, *info, like));
  LANEWISE_RETURN_ON_ERROR(check_shape(op, name, *info, shape));
  return check_no_self_overlap(op, name, *info);
}

Status check_same_type(std::string_view op, std::string_view name, const ITensorInfo& info,
                       const ITensorInfo& like) {
  if (have_same_type(info, like)) return {};
  return invalid_type(op, "expected ", name, " of type ", type_text(like), ", got ",
                      type_text(info));
}

Status check_same_quantization(std::string_view op, std::string_view name, const ITensorInfo& info,
                               DataType type, const QuantizationInfo& expected) {
  const QuantizationInfo& actual = info.quantization_info();
  if (!is_data_type_quantized(type) || actual == expected) return {};
  if (!info.is_initialized() && actual.empty()) return {};
  return invalid_value(op, "expected ", name, " to have the same quantization, with ", expected,
                       ", got another, with ", actual);
}

Status check_activation(const char* op, const ActivationLayerInfo& activation,
                        DataType computed_in) {
  using Function = ActivationLayerInfo::ActivationFunction;
  const auto bounds = bounds_of(activation);
  if (!bounds) {
    const bool is_known =
        activation.activation() > Function::IDENTITY && activation.activation() <= Function::GELU;
    if (!is_known) {
      return invalid_value(op, "expected a known activation, got number ",
                           static_cast<int>(activation.activation()));
    }
    constexpr const char* kName = "the activation's parameters";
    LANEWISE_RETURN_ON_ERROR(check_parameter(op, kName, activation.a(), computed_in));
    return check_parameter(op, kName, activation.b(), computed_in);
  }
  if (bounds->low <= bounds->high) return {};
  return invalid_value(op, "expected the activation's lower bound to be at most its upper, got ",
                       bounds->low, " and ", bounds->high);
}

Status check_per_tensor(std::string_view op, std::string_view name, const ITensorInfo& info,
                        DataType type) {
  if (!is_data_type_quantized(type)) return {};
  const QuantizationInfo& quantization = info.quantization_info();
  if (!quantization.axis()) return check_quantization(op, name, type, {}, quantization);
  return invalid_value(op, "expected ", name, " to be quantized per tensor, got ", quantization);
}

Status check_real(std::string_view op, std::string_view name, const ITensorInfo& info) {
  const DataType type = info.data_type();
  if (!is_data_type_float(type) && !is_data_type_quantized(type))
    return invalid_type(op, "expected ", name, " of a float or quantized type, got ", type);
  return check_per_tensor(op, name, info, type);
}

void check_output_like(std::string_view op, ITensorInfo* output, const TensorShape& shape,
                       DataType type, const ITensorInfo& x) {
  check_output(op, "out", output, shape, TensorInfo({}, type)).throw_if_error();
  const ITensorInfo* const model = &x;
  if (!output->is_initialized())
    output->init(shape, type, strides_following(shape, data_size_from_type(type), &model, 1));
}

void fill_in_output(ITensorInfo& info, const TensorShape& shape, const ITensorInfo& like) {
  if (info.is_initialized()) return;
  info.init(shape, like.data_type(), like.element_size());
  if (info.quantization_info().empty()) info.set_quantization_info(like.quantization_info());
}

}  // namespace lanewise
