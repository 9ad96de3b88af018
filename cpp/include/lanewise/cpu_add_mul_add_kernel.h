#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "lanewise/activation_layer_info.h"
#include "lanewise/convert_policy.h"
#include "lanewise/export.h"
#include "lanewise/icpu_kernel.h"
#include "lanewise/status.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

namespace detail {
struct AddMulAddBlock;
class AddMulAddProgram;
}  // namespace detail

/// add_output = input1 + input2; final_output = activation(add_output * bn_mul + bn_add).
///
/// | Slot      | Tensor       | Name in messages | Types                                        |
/// |-----------|--------------|------------------|----------------------------------------------|
/// | ACL_SRC_0 | input1       | x1               | Any float type, QASYMM8, QASYMM8_SIGNED      |
/// | ACL_SRC_1 | input2       | x2               | As input1, and of its shape                  |
/// | ACL_SRC_2 | bn_mul       | mul              | F32, a half type, F64 for F64 inputs, and    |
/// | ACL_SRC_3 | bn_add       | add              | any quantized type for quantized inputs      |
/// | ACL_DST_0 | add_output   | sum_out          | As input1; optional                          |
/// | ACL_DST_1 | final_output | out              | As input1                                    |
///
/// bn_mul and bn_add are vectors along `axis`. Quantization is per tensor. An output may be one of
/// the inputs exactly, but may share bytes in no other way.
class LANEWISE_API CpuAddMulAddKernel final : public ICpuKernel<CpuAddMulAddKernel> {
 public:
  /// One micro-kernel.
  struct LANEWISE_API AddMulAddKernel {
    std::string name;
    DataType data_type;
    Isa isa;
    void (*ukernel)(const detail::AddMulAddBlock&);

    bool is_selected(const DataTypeISASelectorData& selector) const;
  };

  CpuAddMulAddKernel();
  CpuAddMulAddKernel(const CpuAddMulAddKernel&) = delete;
  CpuAddMulAddKernel& operator=(const CpuAddMulAddKernel&) = delete;
  CpuAddMulAddKernel(CpuAddMulAddKernel&&) noexcept = default;
  CpuAddMulAddKernel& operator=(CpuAddMulAddKernel&&) noexcept = default;
  ~CpuAddMulAddKernel() override = default;

  /// Fills in outputs that are not initialised, or throws Error where `validate` fails.
  /// `add_output` may be null. `policy` must be SATURATE.
  void configure(const ITensorInfo* input1, const ITensorInfo* input2, const ITensorInfo* bn_mul,
                 const ITensorInfo* bn_add, ITensorInfo* add_output, ITensorInfo* final_output,
                 ConvertPolicy policy, const ActivationLayerInfo& act_info, int axis = -1);
  static Status validate(const ITensorInfo* input1, const ITensorInfo* input2,
                         const ITensorInfo* bn_mul, const ITensorInfo* bn_add,
                         const ITensorInfo* add_output, const ITensorInfo* final_output,
                         ConvertPolicy policy, const ActivationLayerInfo& act_info, int axis = -1);

  /// Room for converted coefficients, if they are constant and need converting. Without it, each
  /// run converts them as it goes.
  MemoryRequirements workspace() const override;
  void prepare(ITensorPack& tensors) const override;
  const char* name() const override;

  /// The micro-kernels of every ISA, whether or not this build has them.
  static const std::vector<AddMulAddKernel>& get_available_kernels();

 private:
  struct Loop;

  void compute(const detail::KernelCall& call) const override;
  const std::byte* check_other_slots(const ITensorPack& tensors) const override;
  std::string packing() const override;
  void compute_part(const detail::KernelCall& call, const std::byte* muls,
                    const std::byte* adds) const;
  /// The number of an input among the operands.
  size_t input(size_t index) const { return operands().size() - 4 + index; }
  bool has_sum() const { return input(0) == 2; }
  bool has_constants_to_convert() const;

  ActivationLayerInfo activation_;
  size_t axis_ = 0;
  const AddMulAddKernel* implementation_ = nullptr;
  // In place of the micro-kernel, for an activation that does more than clamp.
  std::shared_ptr<const detail::AddMulAddProgram> program_;
  std::shared_ptr<const Loop> loop_;
};

}  // namespace lanewise
