#pragma once

#include "lanewise/activation_layer_info.h"
#include "lanewise/convert_policy.h"
#include "lanewise/export.h"
#include "lanewise/function.h"
#include "lanewise/itensor.h"
#include "lanewise/status.h"

// Each `configure` fills in outputs that are not initialised, or throws Error where `validate`
// fails. Tensors may be allocated after it, and must outlive the function.

namespace lanewise {

/// Any activation of a float tensor, or of one that is quantized per tensor.
class LANEWISE_API NEActivationLayer final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  /// A null output means in place.
  void configure(ITensor* input, ITensor* output, const ActivationLayerInfo& activation_info);
  void configure(const ITensor* input, ITensor* output, const ActivationLayerInfo& activation_info);
  static Status validate(const ITensorInfo* input, const ITensorInfo* output,
                         const ActivationLayerInfo& act_info);
};

/// The sum of two tensors of one type, which broadcast, and then an activation unless they are
/// plain integers. The policy is for those alone: quantized sums always saturate.
class LANEWISE_API NEArithmeticAddition final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input1, const ITensor* input2, ITensor* output,
                 ConvertPolicy policy, const ActivationLayerInfo& act_info = {});
  static Status validate(const ITensorInfo* input1, const ITensorInfo* input2,
                         const ITensorInfo* output, ConvertPolicy policy,
                         const ActivationLayerInfo& act_info = {});
};

/// Runs CpuAddMulAddKernel.
class LANEWISE_API NEAddMulAdd final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input1, const ITensor* input2, const ITensor* bn_mul,
                 const ITensor* bn_add, ITensor* add_output, ITensor* final_output,
                 ConvertPolicy policy, const ActivationLayerInfo& act_info, int axis = -1);
  static Status validate(const ITensorInfo* input1, const ITensorInfo* input2,
                         const ITensorInfo* bn_mul, const ITensorInfo* bn_add,
                         const ITensorInfo* add_output, const ITensorInfo* final_output,
                         ConvertPolicy policy, const ActivationLayerInfo& act_info, int axis = -1);
};

/// Runs CpuSelectKernel, with strict shapes.
class LANEWISE_API NESelect final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* c, const ITensor* x, const ITensor* y, ITensor* output);
  static Status validate(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                         const ITensorInfo* output);
};

/// Runs CpuReshapeKernel.
class LANEWISE_API NEReshapeLayer final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input, ITensor* output);
  static Status validate(const ITensorInfo* input, const ITensorInfo* output);
};

}  // namespace lanewise
