#include "ops/kernel_sequence.h"

#include "kernels/elementwise/cpu_elementwise_kernel.h"

namespace lanewise {

bool have_same_layout(const ITensorInfo& a, const ITensorInfo& b) {
  return a.data_type() == b.data_type() && a.element_size() == b.element_size() &&
         a.tensor_shape() == b.tensor_shape() && a.strides_in_bytes() == b.strides_in_bytes() &&
         a.quantization_info() == b.quantization_info() &&
         a.are_values_constant() == b.are_values_constant();
}

KernelSequence::KernelSequence(const std::vector<const ITensor*>& inputs,
                               const std::vector<ITensor*>& outputs)
    : input_count_(inputs.size()) {
  ports_.reserve(inputs.size() + outputs.size());
  for (const ITensor* tensor : inputs) ports_.emplace_back(tensor, *tensor->info());
  for (const ITensor* tensor : outputs) ports_.emplace_back(tensor, *tensor->info());
}

ITensor* KernelSequence::temporary(const ITensorInfo& info) {
  Tensor& tensor = temporaries_.emplace_back(info);
  tensor.info()->set_are_values_constant(false);
  tensor.allocate();
  return &tensor;
}

ITensor* KernelSequence::view(const ITensor* tensor, const ITensorInfo& info) {
  return &views_.emplace_back(tensor, info);
}

const ITensor* KernelSequence::cast(const ITensor* tensor, DataType type) {
  if (tensor->info()->data_type() == type) return tensor;
  ITensor* result = temporary(TensorInfo(tensor->info()->tensor_shape(), type));
  add<CpuElementwiseKernel>({{ACL_SRC, tensor}, {ACL_DST, result}})
      .configure_cast(tensor->info(), type, ConvertPolicy::WRAP, result->info());
  return result;
}

ICPPKernel& KernelSequence::add(std::unique_ptr<ICPPKernel> kernel, const ITensorPack& pack) {
  launches_.push_back({std::move(kernel), pack, false});
  return *launches_.back().kernel;
}

void KernelSequence::allocate_workspaces() {
  for (Launch& launch : launches_) {
    for (const MemoryInfo& memory : launch.kernel->workspace()) {
      const TensorInfo bytes({static_cast<int64_t>(memory.size)}, DataType::U8);
      launch.pack.add_tensor(memory.slot, temporary(bytes));
    }
  }
}

bool KernelSequence::rebind(const std::vector<const ITensor*>& inputs,
                            const std::vector<ITensor*>& outputs) {
  if (inputs.size() != input_count() || outputs.size() != output_count()) return false;
  for (size_t i = 0; i < ports_.size(); ++i) {
    const ITensor* tensor = i < input_count_ ? inputs[i] : outputs[i - input_count_];
    Alias& port = ports_[i];
    if (tensor == nullptr || !have_same_layout(*tensor->info(), port.layout)) return false;
    // Persistent scratch memory may hold what was made of another constant.
    if (tensor != port.source && port.layout.are_values_constant()) {
      for (Launch& launch : launches_) launch.is_prepared = false;
    }
    port.source = tensor;
  }
  return true;
}

void KernelSequence::run(IScheduler& scheduler) {
  for (Launch& launch : launches_) {
    if (!launch.is_prepared) launch.kernel->prepare(launch.pack);
    launch.is_prepared = true;
    scheduler.schedule_op(launch.kernel.get(), {}, launch.kernel->window(), launch.pack);
  }
}

}  // namespace lanewise
