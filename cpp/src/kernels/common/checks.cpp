#include "kernels/common/checks.h"

#include <algorithm>

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/tensor/overlap.h"
#include "core/tensor/quantization.h"
#include "kernels/common/activation_bounds.h"

namespace lanewise {
namespace {

std::string type_text(const ITensorInfo& info) {
  const std::string name = to_string(info.data_type());
  return info.data_type() == DataType::BYTES ? text_of(info.element_size()) + " " + name : name;
}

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

}  // namespace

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
  if (info.data_type() == like.data_type() && info.element_size() == like.element_size()) return {};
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

void fill_in_output(ITensorInfo& info, const TensorShape& shape, const ITensorInfo& like) {
  if (info.is_initialized()) return;
  info.init(shape, like.data_type(), like.element_size());
  if (info.quantization_info().empty()) info.set_quantization_info(like.quantization_info());
}

size_t iterations_worth_a_thread(size_t bytes_per_iteration) {
  // About two microseconds from L2: twice what it costs to hand work to a spinning thread.
  constexpr size_t kBytesWorthAThread = size_t{128} * 1024;
  return std::max<size_t>(kBytesWorthAThread / std::max<size_t>(bytes_per_iteration, 1), 1);
}

const ITensor& PackReader::input(int slot, const char* name, const ITensorInfo& configured,
                                 InPlace in_place) {
  const ITensor* tensor = pack_.get_const_tensor(slot);
  const ITensorInfo* info = info_of(tensor);
  if (info == nullptr) {
    throw Error(invalid_value(op_, "expected ", name, " in slot ", slot, " of the pack, got none"));
  }
  if (info->data_type() != configured.data_type() ||
      info->element_size() != configured.element_size() ||
      info->tensor_shape() != configured.tensor_shape() ||
      is_data_type_quantized(info->data_type())) {
    check_same_type(op_, name, *info, configured).throw_if_error();
    check_shape(op_, name, *info, configured.tensor_shape()).throw_if_error();
    check_same_quantization(op_, name, *info, info->data_type(), configured.quantization_info())
        .throw_if_error();
  }
  if (tensor->buffer() == nullptr && info->total_size() > 0) {
    throw Error(invalid_value(op_, "expected ", name, " to be allocated, with ", info->total_size(),
                              " bytes"));
  }
  taken_[count_++] = {tensor, name, in_place};
  return *tensor;
}

const ITensor& PackReader::output(int slot, const char* name, const ITensorInfo& configured) {
  const ITensor& tensor = input(slot, name, configured, InPlace::kRefused);
  if (pack_.get_tensor(slot) == nullptr || tensor.is_read_only()) {
    throw Error(invalid_value(op_, "expected ", name, " to be writable, got a const tensor"));
  }
  if (tensor.info()->strides_in_bytes() != configured.strides_in_bytes()) {
    check_no_self_overlap(op_, name, *tensor.info()).throw_if_error();
  }
  for (size_t i = 0; i + 1 < count_; ++i) {
    const Taken& other = taken_[i];
    if (share_bytes(tensor, *other.tensor) &&
        (other.in_place == InPlace::kRefused || !alias_exactly(tensor, *other.tensor))) {
      throw Error(invalid_value(op_, "expected ", name, " not to overlap ", other.name));
    }
  }
  return tensor;
}

}  // namespace lanewise
