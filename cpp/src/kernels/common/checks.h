#pragma once

// The checks that every kernel makes, in `validate` and again on the tensors of each run.

#include <cstddef>
#include <string_view>

#include "core/internal.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/status.h"
#include "lanewise/tensor_info.h"
#include "lanewise/tensor_pack.h"

namespace lanewise {

/// Leaves a missing tensor for the checks to report by name.
inline ITensorInfo* info_of(const ITensor* tensor) {
  return tensor != nullptr ? tensor->info() : nullptr;
}

/// An input is there and initialised, and has a sound quantization if its type needs one.
Status check_input(std::string_view op, std::string_view name, const ITensorInfo* info);

/// An output is there, and either is not initialised, or has this shape and the element type of
/// `like`, and does not overlap itself.
LANEWISE_INTERNAL Status check_output(std::string_view op, std::string_view name,
                                      const ITensorInfo* info, const TensorShape& shape,
                                      const ITensorInfo& like);

Status check_shape(std::string_view op, std::string_view name, const ITensorInfo& info,
                   const TensorShape& shape);

Status check_no_self_overlap(std::string_view op, std::string_view name, const ITensorInfo& info);

/// The same type, with elements of the same size.
inline bool have_same_type(const ITensorInfo& a, const ITensorInfo& b) {
  return a.data_type() == b.data_type() && a.element_size() == b.element_size();
}

/// Whether a kernel that was configured for the one is planned for the other.
inline bool have_same_layout(const ITensorInfo& a, const ITensorInfo& b) {
  return have_same_type(a, b) && a.tensor_shape() == b.tensor_shape() &&
         a.strides_in_bytes() == b.strides_in_bytes() &&
         a.quantization_info() == b.quantization_info() &&
         a.are_values_constant() == b.are_values_constant();
}

Status check_same_type(std::string_view op, std::string_view name, const ITensorInfo& info,
                       const ITensorInfo& like);

/// If the type is quantized, the quantization is `expected`. An output that is not initialised may
/// have none yet.
Status check_same_quantization(std::string_view op, std::string_view name, const ITensorInfo& info,
                               DataType type, const QuantizationInfo& expected);

/// If the type is quantized, the tensor has one sound scale. It need not be initialised yet.
Status check_per_tensor(std::string_view op, std::string_view name, const ITensorInfo& info,
                        DataType type);

/// The elements stand for real numbers: they are floats, or quantized per tensor.
Status check_real(std::string_view op, std::string_view name, const ITensorInfo& info);

/// The function is known, and its parameters suit it and the type that it is computed in.
Status check_activation(const char* op, const ActivationLayerInfo& activation,
                        DataType computed_in);

/// Throws Error unless an output has this shape and numeric type. One that is not initialised gets
/// them, and the memory order of `x`.
void check_output_like(std::string_view op, ITensorInfo* output, const TensorShape& shape,
                       DataType type, const ITensorInfo& x);

/// Makes an output that is not initialised dense, with the element type of `like` and, unless it
/// has its own, that quantization too.
void fill_in_output(ITensorInfo& info, const TensorShape& shape, const ITensorInfo& like);

}  // namespace lanewise
