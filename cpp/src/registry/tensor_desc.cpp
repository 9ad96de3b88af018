#include "lanewise/tensor_desc.h"

#include <algorithm>

#include "core/errors.h"
#include "core/list_text.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/quantization.h"

namespace lanewise {

static_assert(TensorDesc::kUnknown == kUnknownExtent);

TensorDesc::TensorDesc(const ITensorInfo& info)
    : shape(info.tensor_shape()), data_type(info.data_type()) {
  if (is_data_type_quantized(data_type)) quantization = info.quantization_info();
  if (data_type == DataType::BYTES) opaque_size = info.element_size();
}

TensorDesc TensorDesc::constant(const ITensor& tensor) {
  TensorDesc desc(*tensor.info());
  desc.value = &tensor;
  return desc;
}

bool TensorDesc::is_shape_known() const {
  return shape && std::find(shape->begin(), shape->end(), kUnknown) == shape->end();
}

TensorInfo TensorDesc::to_info() const {
  if (!shape || !is_shape_known()) {
    throw Error(invalid_value("TensorDesc", "expected a known shape, got ", *this));
  }
  TensorInfo info;
  info.init(*shape, data_type, data_type == DataType::BYTES ? opaque_size : 0);
  if (is_data_type_quantized(data_type)) info.set_quantization_info(quantization);
  return info;
}

bool TensorDesc::operator==(const TensorDesc& other) const {
  if (data_type != other.data_type || shape != other.shape) return false;
  if (is_data_type_quantized(data_type)) return quantization == other.quantization;
  return data_type != DataType::BYTES ||
         (opaque_size == other.opaque_size && opaque_name == other.opaque_name);
}

std::string to_string(const TensorDesc& desc) {
  std::string text = to_string(desc.data_type);
  if (desc.data_type == DataType::BYTES) {
    text = desc.opaque_name.empty() ? text_of(desc.opaque_size) + " " + text : desc.opaque_name;
  }
  const auto show = [](int64_t extent) { return extent == kUnknownExtent ? "?" : text_of(extent); };
  text += desc.shape ? " " + tuple_text(*desc.shape, show) : " of unknown rank";
  if (is_data_type_quantized(desc.data_type)) text += " with " + to_string(desc.quantization);
  return text;
}

}  // namespace lanewise
