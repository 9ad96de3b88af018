// What CpuAddMulAddKernel accepts.

#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "kernels/add_mul_add/coefficients.h"
#include "kernels/common/checks.h"
#include "lanewise/cpu_add_mul_add_kernel.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "add_mul_add";

Status check_coefficients(std::string_view name, const ITensorInfo* info, DataType data_type) {
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, name, info));
  const DataType type = info->data_type();
  const DataType compute_type = coefficient_type_for(data_type);
  const bool suits = is_data_type_quantized(type)
                         ? is_data_type_quantized(data_type)
                         : is_data_type_float(type) && type <= compute_type;
  if (suits) return check_per_tensor(kOp, name, *info, type);
  return invalid_type(kOp, "expected ", name, " of type ", compute_type, " or a narrower float",
                      is_data_type_quantized(data_type) ? " or quantized" : "",
                      " type for x1 of type ", data_type, ", got ", type);
}

}  // namespace

Status CpuAddMulAddKernel::validate(const ITensorInfo* input1, const ITensorInfo* input2,
                                    const ITensorInfo* bn_mul, const ITensorInfo* bn_add,
                                    const ITensorInfo* add_output, const ITensorInfo* final_output,
                                    ConvertPolicy policy, const ActivationLayerInfo& act_info,
                                    int axis) {
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "x1", input1));
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "x2", input2));
  const DataType type = input1->data_type();
  if (!is_data_type_float(type) && type != DataType::QASYMM8 && type != DataType::QASYMM8_SIGNED) {
    return invalid_type(kOp, "expected x1 of a float or 8-bit quantized type, got ", type);
  }
  LANEWISE_RETURN_ON_ERROR(check_same_type(kOp, "x2", *input2, *input1));
  LANEWISE_RETURN_ON_ERROR(check_per_tensor(kOp, "x1", *input1, type));
  LANEWISE_RETURN_ON_ERROR(check_per_tensor(kOp, "x2", *input2, type));
  LANEWISE_RETURN_ON_ERROR(check_coefficients("mul", bn_mul, type));
  LANEWISE_RETURN_ON_ERROR(check_coefficients("add", bn_add, type));

  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(add_mul_add_shape(&input1->tensor_shape(), &input2->tensor_shape(),
                                             &bn_mul->tensor_shape(), &bn_add->tensor_shape(), axis,
                                             shape));
  LANEWISE_RETURN_ON_ERROR(check_output(kOp, "out", final_output, input1->tensor_shape(), *input1));
  LANEWISE_RETURN_ON_ERROR(check_per_tensor(kOp, "out", *final_output, type));
  if (add_output != nullptr) {
    LANEWISE_RETURN_ON_ERROR(
        check_output(kOp, "sum_out", add_output, input1->tensor_shape(), *input1));
    LANEWISE_RETURN_ON_ERROR(check_per_tensor(kOp, "sum_out", *add_output, type));
  }
  if (policy != ConvertPolicy::SATURATE) {
    return invalid_value(kOp, "expected the policy SATURATE, got WRAP");
  }
  return check_activation(kOp, act_info, coefficient_type_for(type));
}

}  // namespace lanewise
