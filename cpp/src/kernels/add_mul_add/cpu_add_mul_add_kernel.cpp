#include "lanewise/cpu_add_mul_add_kernel.h"

#include <algorithm>

#include "core/errors.h"
#include "core/no_destructor.h"
#include "core/platform/cpu_features.h"
#include "core/platform/thread_scratch.h"
#include "kernels/add_mul_add/add_mul_add_program.h"
#include "kernels/add_mul_add/coefficients.h"
#include "kernels/add_mul_add/prepared_coefficients.h"
#include "kernels/add_mul_add/shared_coefficients.h"
#include "kernels/common/activation_bounds.h"
#include "kernels/common/block_loop.h"
#include "kernels/common/checks.h"
#include "ukernels/add_mul_add/add_mul_add.h"

namespace lanewise {
namespace {

using Job = detail::AddMulAddBlock;
using ukernels::AddMulAddTable;

constexpr const char* kOp = "add_mul_add";

/// Whether a plan's tiles are many rows of channels, with no gaps.
bool has_dense_rows_of_channels(const LoopPlan& plan) {
  for (size_t k = 0; k < plan.operand_count(); ++k) {
    const int64_t size = plan.element_size(k);
    const int64_t row_stride = k == Job::kMul || k == Job::kAdd ? 0 : plan.cols() * size;
    if (plan.col_stride(k) != size || plan.row_stride(k) != row_stride) return false;
  }
  return plan.rows() >= kRowsToJoinUnstaged;
}

}  // namespace

bool CpuAddMulAddKernel::AddMulAddKernel::is_selected(
    const DataTypeISASelectorData& selector) const {
  return selector.dt == data_type && isa_includes(selector.isa, isa);
}

const std::vector<CpuAddMulAddKernel::AddMulAddKernel>&
CpuAddMulAddKernel::get_available_kernels() {
  struct Variant {
    const char* name;
    DataType type;
    AddMulAddTable::Kernel AddMulAddTable::* kernel;
  };
  static constexpr Variant kVariants[] = {{"fp32", DataType::F32, &AddMulAddTable::f32},
                                          {"fp64", DataType::F64, &AddMulAddTable::f64},
                                          {"fp16", DataType::F16, &AddMulAddTable::f16},
                                          {"bf16", DataType::BFLOAT16, &AddMulAddTable::bf16},
                                          {"qu8", DataType::QASYMM8, &AddMulAddTable::u8},
                                          {"qs8", DataType::QASYMM8_SIGNED, &AddMulAddTable::s8}};
  static NoDestructor<std::vector<AddMulAddKernel>> kernels;
  return kernels.get([] {
    std::vector<AddMulAddKernel> list;
    for (const Variant& variant : kVariants) {
      for (const Isa isa : kAllIsas) {
        const AddMulAddTable* table = ukernels::add_mul_add_for(isa);
        list.push_back({"CpuAddMulAddKernel/" + text_of(isa) + "_" + variant.name + "_add_mul_add",
                        variant.type, isa, table != nullptr ? table->*variant.kernel : nullptr});
      }
    }
    return list;
  });
}

void CpuAddMulAddKernel::configure(const ITensorInfo* input1, const ITensorInfo* input2,
                                   const ITensorInfo* bn_mul, const ITensorInfo* bn_add,
                                   ITensorInfo* add_output, ITensorInfo* final_output,
                                   ConvertPolicy policy, const ActivationLayerInfo& act_info,
                                   int axis) {
  validate(input1, input2, bn_mul, bn_add, add_output, final_output, policy, act_info, axis)
      .throw_if_error();
  implementation_ = get_implementation(DataTypeISASelectorData{input1->data_type(), get_isa()});
  const TensorShape& shape = input1->tensor_shape();
  fill_in_output(*final_output, shape, *input1);
  if (add_output != nullptr) fill_in_output(*add_output, shape, *input1);
  input1_ = *input1;
  input2_ = *input2;
  bn_mul_ = *bn_mul;
  bn_add_ = *bn_add;
  add_output_ = add_output != nullptr ? TensorInfo(*add_output) : TensorInfo();
  final_output_ = *final_output;
  activation_ = act_info;
  program_.reset();
  if (!bounds_of(act_info)) {
    program_ = std::make_shared<detail::AddMulAddProgram>(implementation_->isa, input1_, input2_,
                                                          add_output_, final_output_, act_info);
  }
  axis_ = axis < 0 ? axis + shape.size() : axis;
  IKernel::configure(Window::of(shape), final_output->strides_in_bytes());
}

MemoryRequirements CpuAddMulAddKernel::workspace() const {
  if (!has_constants_to_convert()) return {};
  return {{ACL_INT, MemoryLifetime::Persistent,
           PreparedCoefficients::size_for(bn_mul_.num_elements(),
                                          coefficient_type_for(input1_.data_type()))}};
}

bool CpuAddMulAddKernel::has_constants_to_convert() const {
  // Longer vectors are read from memory either way, and their converted size could overflow.
  constexpr int64_t kMostPreparedChannels = int64_t{1} << 24;
  if (bn_mul_.num_elements() > kMostPreparedChannels) return false;
  const DataType type = coefficient_type_for(input1_.data_type());
  return bn_mul_.are_values_constant() && bn_add_.are_values_constant() &&
         !(is_dense_vector_of(type, bn_mul_) && is_dense_vector_of(type, bn_add_));
}

void CpuAddMulAddKernel::prepare(ITensorPack& tensors) const {
  if (!has_constants_to_convert()) return;
  const DataType type = coefficient_type_for(input1_.data_type());
  const PreparedCoefficients prepared(tensors, bn_mul_.num_elements(), type);
  if (!prepared) return;
  if (tensors.get_tensor(ACL_INT) == nullptr) {
    throw Error(invalid_value(kOp, "expected scratch memory to be writable, got a const tensor"));
  }
  PackReader pack(kOp, tensors);
  const ITensor& mul = pack.input(ACL_SRC_2, "mul", bn_mul_);
  prepared.fill(mul, pack.input(ACL_SRC_3, "add", bn_add_), implementation_->isa);
}

void CpuAddMulAddKernel::run_op(ITensorPack& tensors, const Window& window,
                                const ThreadInfo& /*info*/) {
  check_window(window);
  PackReader pack(kOp, tensors);
  const ITensor& x1 = pack.input(ACL_SRC_0, "x1", input1_);
  const ITensor& x2 = pack.input(ACL_SRC_1, "x2", input2_);
  const ITensor& mul = pack.input(ACL_SRC_2, "mul", bn_mul_);
  const ITensor& add = pack.input(ACL_SRC_3, "add", bn_add_);
  const ITensor* sum =
      add_output_.is_initialized() ? &pack.output(ACL_DST_0, "sum_out", add_output_) : nullptr;
  const ITensor& out = pack.output(ACL_DST_1, "out", final_output_);
  if (sum == nullptr && tensors.get_const_tensor(ACL_DST_0) != nullptr) {
    throw Error(invalid_value(kOp, "expected no sum_out in the pack, since none was configured"));
  }
  if (window.num_iterations_total() == 0) return;

  const Isa isa = implementation_->isa;
  const DataType type = coefficient_type_for(input1_.data_type());
  const auto size = static_cast<int64_t>(data_size_from_type(type));
  const Bounds bounds = bounds_of(activation_).value_or(Bounds{});
  Job job{{},
          sum != nullptr,
          bounds.low,
          bounds.high,
          affine_of(input1_),
          affine_of(input2_),
          affine_of(add_output_),
          affine_of(final_output_),
          {}};
  if (is_data_type_quantized(input1_.data_type()))
    job.weights = weights_of(job.x1.scale, job.x2.scale);
  const auto element_size = static_cast<int64_t>(input1_.element_size());

  // The coefficients are dense, and start at the part's first channel.
  const auto run_part = [&](const Window& part, std::byte* muls, std::byte* adds) {
    const ThreadScratch memory(sizeof(LoopPlan));
    auto& plan = memory.make<LoopPlan>(shape_of(part));
    for (const ITensor* tensor : {&out, &x1, &x2}) plan.add(view_of(*tensor, part));
    for (std::byte* vector : {muls, adds}) {
      plan.add(view_along(vector, size, size, axis_, part.num_dimensions()));
    }
    if (sum != nullptr) plan.add(view_of(*sum, part));
    plan.finish();
    // Rows that run_sharing_coefficients will join need no staging.
    const int64_t short_row = has_dense_rows_of_channels(plan) ? 0 : 64 / element_size;
    const BlockNeeds needs{1U << Job::kOut | 1U << Job::kSum, 1U << Job::kMul | 1U << Job::kAdd,
                           program_ ? Program::kShortRow : short_row, final_output_.total_size()};
    BlockLoop(plan, needs, isa).run([&](const ukernels::Block& block) {
      if (program_) return program_->run(block);
      job.block = block;
      run_sharing_coefficients(implementation_->ukernel, job, element_size);
    });
  };

  const int64_t first = window[axis_].start();
  if (is_dense_vector_of(type, *mul.info()) && is_dense_vector_of(type, *add.info())) {
    return run_part(window, view_of(mul).data + (first * size), view_of(add).data + (first * size));
  }
  if (has_constants_to_convert()) {
    if (const PreparedCoefficients prepared(tensors, bn_mul_.num_elements(), type); prepared) {
      prepared.check_filled();
      return run_part(window, prepared.mul() + (first * size), prepared.add() + (first * size));
    }
  }
  constexpr int64_t kBatchBytes = 8192;
  const ThreadScratch batches(2 * kBatchBytes);
  std::byte* muls = batches.data();
  std::byte* adds = muls + kBatchBytes;
  Window part = window;
  for (int64_t start = first; start < window[axis_].end(); start += kBatchBytes / size) {
    const int64_t count = std::min(kBatchBytes / size, window[axis_].end() - start);
    convert_coefficients(mul, start, count, type, isa, muls);
    convert_coefficients(add, start, count, type, isa, adds);
    part.set(axis_, {start, start + count});
    run_part(part, muls, adds);
  }
}

size_t CpuAddMulAddKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  if (program_) return iterations_worth_a_thread(program_->cost());
  // Narrow types cost as much in conversions as they save in memory.
  return iterations_worth_a_thread(3 *
                                   data_size_from_type(coefficient_type_for(input1_.data_type())));
}

const char* CpuAddMulAddKernel::name() const {
  return implementation_ != nullptr ? implementation_->name.c_str() : "CpuAddMulAddKernel";
}

}  // namespace lanewise
