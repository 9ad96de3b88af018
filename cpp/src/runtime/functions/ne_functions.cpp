#include "lanewise/ne_functions.h"

#include <memory>
#include <utility>

#include "kernels/common/checks.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "lanewise/cpu_add_mul_add_kernel.h"
#include "lanewise/cpu_reshape_kernel.h"
#include "lanewise/cpu_select_kernel.h"
#include "runtime/functions/try_out.h"

namespace lanewise {

void NEActivationLayer::configure(ITensor* input, ITensor* output,
                                  const ActivationLayerInfo& activation_info) {
  configure(static_cast<const ITensor*>(input), output != nullptr ? output : input,
            activation_info);
}

void NEActivationLayer::configure(const ITensor* input, ITensor* output,
                                  const ActivationLayerInfo& activation_info) {
  auto kernel = std::make_unique<CpuElementwiseKernel>();
  kernel->configure_activation(info_of(input), activation_info, info_of(output));
  bind(std::move(kernel), {{ACL_SRC, input}, {ACL_DST, output}});
}

Status NEActivationLayer::validate(const ITensorInfo* input, const ITensorInfo* output,
                                   const ActivationLayerInfo& act_info) {
  return try_out(output != nullptr ? output : input, [&](ITensorInfo* result) {
    CpuElementwiseKernel().configure_activation(input, act_info, result);
  });
}

void NEArithmeticAddition::configure(const ITensor* input1, const ITensor* input2, ITensor* output,
                                     ConvertPolicy policy, const ActivationLayerInfo& act_info) {
  auto kernel = std::make_unique<CpuElementwiseKernel>();
  kernel->configure_addition(info_of(input1), info_of(input2), policy, act_info, info_of(output));
  bind(std::move(kernel), {{ACL_SRC_0, input1}, {ACL_SRC_1, input2}, {ACL_DST, output}});
}

Status NEArithmeticAddition::validate(const ITensorInfo* input1, const ITensorInfo* input2,
                                      const ITensorInfo* output, ConvertPolicy policy,
                                      const ActivationLayerInfo& act_info) {
  return try_out(output, [&](ITensorInfo* result) {
    CpuElementwiseKernel().configure_addition(input1, input2, policy, act_info, result);
  });
}

void NEAddMulAdd::configure(const ITensor* input1, const ITensor* input2, const ITensor* bn_mul,
                            const ITensor* bn_add, ITensor* add_output, ITensor* final_output,
                            ConvertPolicy policy, const ActivationLayerInfo& act_info, int axis) {
  auto kernel = std::make_unique<CpuAddMulAddKernel>();
  kernel->configure(info_of(input1), info_of(input2), info_of(bn_mul), info_of(bn_add),
                    info_of(add_output), info_of(final_output), policy, act_info, axis);
  bind(std::move(kernel), {{ACL_SRC_0, input1},
                           {ACL_SRC_1, input2},
                           {ACL_SRC_2, bn_mul},
                           {ACL_SRC_3, bn_add},
                           {ACL_DST_0, add_output},
                           {ACL_DST_1, final_output}});
}

Status NEAddMulAdd::validate(const ITensorInfo* input1, const ITensorInfo* input2,
                             const ITensorInfo* bn_mul, const ITensorInfo* bn_add,
                             const ITensorInfo* add_output, const ITensorInfo* final_output,
                             ConvertPolicy policy, const ActivationLayerInfo& act_info, int axis) {
  return CpuAddMulAddKernel::validate(input1, input2, bn_mul, bn_add, add_output, final_output,
                                      policy, act_info, axis);
}

void NESelect::configure(const ITensor* c, const ITensor* x, const ITensor* y, ITensor* output) {
  auto kernel = std::make_unique<CpuSelectKernel>();
  kernel->configure(info_of(c), info_of(x), info_of(y), info_of(output));
  bind(std::move(kernel), {{ACL_SRC_0, c}, {ACL_SRC_1, x}, {ACL_SRC_2, y}, {ACL_DST, output}});
}

Status NESelect::validate(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                          const ITensorInfo* output) {
  return CpuSelectKernel::validate(c, x, y, output);
}

void NEReshapeLayer::configure(const ITensor* input, ITensor* output) {
  auto kernel = std::make_unique<CpuReshapeKernel>();
  kernel->configure(info_of(input), info_of(output));
  bind(std::move(kernel), {{ACL_SRC, input}, {ACL_DST, output}});
}

Status NEReshapeLayer::validate(const ITensorInfo* input, const ITensorInfo* output) {
  return CpuReshapeKernel::validate(input, output);
}

}  // namespace lanewise
