#include "kernels/quantized/cpu_dequantizing_kernel.h"

#include "core/platform/thread_scratch.h"
#include "kernels/common/checks.h"

namespace lanewise {

std::unique_ptr<CpuKernel> CpuDequantizingKernel::around(const char* op, const ITensorInfo* x,
                                                         ITensorInfo* output,
                                                         const Configure& configure) {
  if (x == nullptr || output == nullptr || !is_data_type_quantized(x->data_type()))
    return configure(x, output);
  check_input(op, "x", x).throw_if_error();
  check_per_tensor(op, "x", *x, x->data_type()).throw_if_error();
  auto kernel = std::make_unique<CpuDequantizingKernel>();
  TensorInfo real;
  kernel->dequantize_.configure_dequantize(x, DataType::F32, &real);
  TensorInfo result;
  if (output->is_initialized()) result.init(output->tensor_shape(), DataType::F32);
  kernel->inner_ = configure(&real, &result);

  const QuantizationInfo quantization =
      (output->quantization_info().empty() ? x : output)->quantization_info();
  check_output(op, "out", output, result.tensor_shape(), *x).throw_if_error();
  if (!output->quantization_info().empty())
    check_per_tensor(op, "out", *output, x->data_type()).throw_if_error();
  kernel->quantize_.configure_quantize(&result, x->data_type(), quantization, output);
  kernel->start(op);
  kernel->declare(Role::kOutput, ACL_DST, "out", *output);
  kernel->declare(Role::kSeparateInput, ACL_SRC, "x", *x);
  Cost cost = kernel->inner_->cost();
  cost += kernel->dequantize_.cost();
  cost += kernel->quantize_.cost();
  kernel->finish({}, {}, cost);
  return kernel;
}

void CpuDequantizingKernel::compute(const KernelCall& call) const {
  require_configured_strides(call);
  const ThreadScratch result(inner_->operands()[0].info.total_size());
  const ThreadScratch real(inner_->operands()[1].info.total_size());
  const auto run = [&call](const CpuKernel& kernel, std::byte* to, std::byte* from) {
    std::byte* const origins[] = {to, from};
    kernel.run_unchecked({origins, call.splitter});
  };
  run(dequantize_, real.data(), call.origins[1]);
  run(*inner_, result.data(), real.data());
  run(quantize_, call.origins[0], result.data());
}

}  // namespace lanewise
