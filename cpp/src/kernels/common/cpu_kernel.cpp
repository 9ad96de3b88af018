#include "kernels/common/cpu_kernel.h"

#include "core/errors.h"
#include "core/tensor/overlap.h"
#include "core/tensor/view.h"
#include "kernels/common/checks.h"

namespace lanewise::detail {

// Defined here so that value-initialising a kernel does not zero its storage.
CpuKernel::CpuKernel() = default;

void CpuKernel::start(const char* op) {
  op_ = op;
  isa_ = get_isa();
  operands_.clear();
}

void CpuKernel::finish(const Window& window, const Strides& axis_spacing, const Cost& cost) {
  cost_ = cost;
  IKernel::configure(window, axis_spacing);
}

const ITensor& CpuKernel::tensor_in(const ITensorPack& tensors, size_t operand) const {
  const auto& [role, slot, name, wanted] = operands_[operand];
  const ITensor* tensor = tensors.get_const_tensor(slot);
  const ITensorInfo* info = info_of(tensor);
  if (info == nullptr) {
    throw Error(invalid_value(op_, "expected ", name, " in slot ", slot, " of the pack, got none"));
  }
  if (!have_same_type(*info, wanted) || info->tensor_shape() != wanted.tensor_shape() ||
      is_data_type_quantized(info->data_type())) {
    check_same_type(op_, name, *info, wanted).throw_if_error();
    check_shape(op_, name, *info, wanted.tensor_shape()).throw_if_error();
    check_same_quantization(op_, name, *info, info->data_type(), wanted.quantization_info())
        .throw_if_error();
  }
  if (tensor->buffer() == nullptr && info->total_size() > 0) {
    throw Error(invalid_value(op_, "expected ", name, " to be allocated, with ", info->total_size(),
                              " bytes"));
  }
  if (role == Role::kOutput && (tensors.get_tensor(slot) == nullptr || tensor->is_read_only())) {
    throw Error(invalid_value(op_, "expected ", name, " to be writable, got a const tensor"));
  }
  return *tensor;
}

/// Against itself, and against the operands after it.
void CpuKernel::check_overlaps(const ITensor* const* tensors, size_t output) const {
  const ITensor& tensor = *tensors[output];
  const char* name = operands_[output].name;
  if (tensor.info()->strides_in_bytes() != configured(output).strides_in_bytes()) {
    check_no_self_overlap(op_, name, *tensor.info()).throw_if_error();
  }
  for (size_t k = output + 1; k < operands_.size(); ++k) {
    if (share_bytes(tensor, *tensors[k]) &&
        (operands_[k].role != Role::kInput || !alias_exactly(tensor, *tensors[k]))) {
      throw Error(invalid_value(op_, "expected ", name, " not to overlap ", operands_[k].name));
    }
  }
}

void CpuKernel::run_checked(const ITensorPack& tensors, const Window& window,
                            const WindowSplitter* splitter) const {
  check_window(window);
  const size_t count = operands_.size();
  InlineVector<const ITensor*, 6> given;
  InlineVector<const ITensorInfo*, 6> infos;
  InlineVector<std::byte*, 6> origins;
  given.extend(count);
  for (const bool takes_outputs : {false, true}) {
    for (size_t k = 0; k < count; ++k) {
      if ((operands_[k].role == Role::kOutput) == takes_outputs) given[k] = &tensor_in(tensors, k);
    }
  }
  bool has_other_strides = false;
  for (size_t k = 0; k < count; ++k) {
    if (operands_[k].role == Role::kOutput) check_overlaps(given.begin(), k);
    infos.push_back(given[k]->info());
    origins.push_back(origin_of(*given[k]));
    has_other_strides |= infos[k]->strides_in_bytes() != configured(k).strides_in_bytes();
  }
  KernelCall call{origins.begin(), splitter, check_other_slots(tensors)};
  if (has_other_strides) call.infos = infos.begin();
  if (window != this->window()) call.window = &window;
  if (call.window == nullptr || window.num_iterations_total() > 0) run_unchecked(call);
}

void CpuKernel::run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) {
  if (is_window_configured() && operands_.empty()) return ICPPKernel::run_op(tensors, window, info);
  run_checked(tensors, window, nullptr);
}

void CpuKernel::require_configured_strides(const KernelCall& call) const {
  for (size_t k = 0; call.infos != nullptr && k < operands_.size(); ++k) {
    const Strides& strides = call.infos[k]->strides_in_bytes();
    if (strides == configured(k).strides_in_bytes()) continue;
    throw Error(invalid_value(op_, "expected ", operands_[k].name, " with strides ",
                              configured(k).strides_in_bytes(), ", got ", strides));
  }
}

void CpuKernel::compute(const KernelCall& /*call*/) const {
  throw Error(runtime_error(name(), "a kernel that declares operands must override compute"));
}

const std::byte* CpuKernel::check_other_slots(const ITensorPack& tensors) const {
  const ITensor* memory = tensors.get_const_tensor(ACL_INT);
  return memory != nullptr ? origin_of(*memory) : nullptr;
}

size_t CpuKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return is_window_configured() && cost_.bytes > 0 ? least_iterations() : default_mws;
}

std::string CpuKernel::describe() const { return text_of(isa_) + " " + op_; }

}  // namespace lanewise::detail
