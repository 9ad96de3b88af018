#include "lanewise/cpu_add_mul_add_kernel.h"

#include <algorithm>
#include <optional>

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
#include "kernels/elementwise/program_loop.h"
#include "ukernels/add_mul_add/add_mul_add.h"

namespace lanewise {
namespace {

using Job = detail::AddMulAddBlock;
using ukernels::AddMulAddTable;

constexpr const char* kOp = "add_mul_add";

/// The inputs, in the order of their slots.
enum Input { kX1, kX2, kMul, kAdd };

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

/// Its operands are those of a Job. The coefficients are dense.
struct CpuAddMulAddKernel::Loop {
  Loop(const CpuAddMulAddKernel& kernel, const KernelCall& call)
      : plan(shape_of(kernel.window_of(call)), kernel.operands().size()) {
    const ITensorInfo& out = kernel.configured(0);
    const auto size =
        static_cast<int64_t>(data_size_from_type(coefficient_type_for(out.data_type())));
    const auto add_operand = [&](size_t k) { plan.add(view_of(kernel.info_in(call, k), nullptr)); };
    for (const size_t k : {size_t{0}, kernel.input(kX1), kernel.input(kX2)}) add_operand(k);
    const Strides vector = strides_along(kernel.axis_, size, out.num_dimensions());
    plan.add(size, vector);
    plan.add(size, vector);
    if (kernel.has_sum()) add_operand(1);
    plan.finish();
    if (kernel.program_) {
      const size_t bytes = out.total_size();
      const size_t buffer_bytes[] = {bytes, bytes, bytes, 0, 0, bytes};
      program.emplace(*kernel.program_, plan, buffer_bytes);
      return;
    }

    const Bounds bounds = *bounds_of(kernel.activation_);
    ukernel = kernel.implementation_->ukernel;
    job.has_sum = kernel.has_sum();
    job.low = bounds.low;
    job.high = bounds.high;
    if (is_data_type_quantized(out.data_type())) {
      job.x1 = affine_of(kernel.configured(kernel.input(kX1)));
      job.x2 = affine_of(kernel.configured(kernel.input(kX2)));
      job.sum = affine_of(kernel.configured(job.has_sum ? 1 : 0));
      job.out = affine_of(out);
      job.weights = weights_of(job.x1.scale, job.x2.scale);
    }
    const uint32_t outputs = 1U << Job::kOut | (job.has_sum ? 1U << Job::kSum : 0);
    // Rows that run_sharing_coefficients will join need no staging.
    const BlockNeeds needs{
        ~outputs, outputs, 1U << Job::kMul | 1U << Job::kAdd, if_large(out.total_size(), outputs),
        has_dense_rows_of_channels(plan) ? 0 : 64 / plan.element_size(Job::kOut)};
    blocks.emplace(plan, needs, kernel.isa());
  }

  void run(const KernelCall& call, const Cost& cost) const {
    if (program) return program->run(call, cost);
    blocks->run(call, cost, [this](const ukernels::Block& block) {
      Job part = job;
      part.block = block;
      run_sharing_coefficients(ukernel, part, plan.element_size(Job::kOut));
    });
  }

  AddMulAddTable::Kernel ukernel = nullptr;
  Job job{};
  LoopPlan plan;
  // One of these two.
  std::optional<BlockLoop> blocks;
  std::optional<ProgramLoop> program;
};

// Defined here so that value-initialising a kernel does not zero its storage.
CpuAddMulAddKernel::CpuAddMulAddKernel() = default;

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
  const TensorShape& shape = input1->tensor_shape();
  fill_in_output(*final_output, shape, *input1);
  if (add_output != nullptr) fill_in_output(*add_output, shape, *input1);
  start(kOp);
  declare(Role::kOutput, ACL_DST_1, "out", *final_output);
  if (add_output != nullptr) declare(Role::kOutput, ACL_DST_0, "sum_out", *add_output);
  declare(Role::kInput, ACL_SRC_0, "x1", *input1);
  declare(Role::kInput, ACL_SRC_1, "x2", *input2);
  declare(Role::kInput, ACL_SRC_2, "mul", *bn_mul);
  declare(Role::kInput, ACL_SRC_3, "add", *bn_add);
  implementation_ = get_implementation(DataTypeISASelectorData{input1->data_type(), isa()});
  activation_ = act_info;
  axis_ = axis < 0 ? axis + shape.size() : axis;
  program_.reset();
  if (!bounds_of(act_info)) {
    program_ = std::make_shared<detail::AddMulAddProgram>(isa(), *input1, *input2, add_output,
                                                          *final_output, act_info);
  }
  // Narrow types cost as much in conversions as they save in memory.
  const Cost each =
      program_ ? program_->cost()
               : moving(3 * data_size_from_type(coefficient_type_for(input1->data_type())));
  finish(Window::of(shape), final_output->strides_in_bytes(), each * input1->num_elements());
  loop_ = input1->num_elements() > 0 ? std::make_shared<Loop>(*this, KernelCall{}) : nullptr;
}

MemoryRequirements CpuAddMulAddKernel::workspace() const {
  if (!has_constants_to_convert()) return {};
  return {{ACL_INT, MemoryLifetime::Persistent,
           PreparedCoefficients::size_for(configured(input(kMul)).num_elements(),
                                          coefficient_type_for(configured(0).data_type()))}};
}

std::string CpuAddMulAddKernel::packing() const {
  return "coefficients as " + text_of(coefficient_type_for(configured(0).data_type()));
}

bool CpuAddMulAddKernel::has_constants_to_convert() const {
  if (!is_window_configured()) return false;
  const ITensorInfo& mul = configured(input(kMul));
  const ITensorInfo& add = configured(input(kAdd));
  // Longer vectors are read from memory either way, and their converted size could overflow.
  constexpr int64_t kMostPreparedChannels = int64_t{1} << 24;
  if (mul.num_elements() > kMostPreparedChannels) return false;
  const DataType type = coefficient_type_for(configured(0).data_type());
  return mul.are_values_constant() && add.are_values_constant() &&
         !(is_dense_vector_of(type, mul) && is_dense_vector_of(type, add));
}

void CpuAddMulAddKernel::prepare(ITensorPack& tensors) const {
  if (!has_constants_to_convert()) return;
  const PreparedCoefficients prepared(tensors, configured(input(kMul)).num_elements(),
                                      coefficient_type_for(configured(0).data_type()));
  if (!prepared) return;
  if (tensors.get_tensor(ACL_INT) == nullptr) {
    throw Error(invalid_value(kOp, "expected scratch memory to be writable, got a const tensor"));
  }
  const ITensor& mul = tensor_in(tensors, input(kMul));
  prepared.fill(mul, tensor_in(tensors, input(kAdd)), isa());
}

const std::byte* CpuAddMulAddKernel::check_other_slots(const ITensorPack& tensors) const {
  if (!has_sum() && tensors.get_const_tensor(ACL_DST_0) != nullptr) {
    throw Error(invalid_value(kOp, "expected no sum_out in the pack, since none was configured"));
  }
  if (!has_constants_to_convert() || configured(0).num_elements() == 0) return nullptr;
  const PreparedCoefficients prepared(tensors, configured(input(kMul)).num_elements(),
                                      coefficient_type_for(configured(0).data_type()));
  if (prepared) prepared.check_filled();
  return prepared.mul();
}

void CpuAddMulAddKernel::compute(const KernelCall& call) const {
  const ITensorInfo& mul = info_in(call, input(kMul));
  const ITensorInfo& add = info_in(call, input(kAdd));
  const DataType type = coefficient_type_for(configured(0).data_type());
  const auto size = static_cast<int64_t>(data_size_from_type(type));
  const int64_t skipped = call.window != nullptr ? (*call.window)[axis_].start() * size : 0;
  if (is_dense_vector_of(type, mul) && is_dense_vector_of(type, add)) {
    return compute_part(call, call.origins[input(kMul)] + skipped,
                        call.origins[input(kAdd)] + skipped);
  }
  if (call.prepared != nullptr) {
    const std::byte* muls = call.prepared + skipped;
    return compute_part(call, muls, muls + (mul.num_elements() * size));
  }

  // Each thread converts the coefficients that it needs, a batch at a time.
  call.split(
      window_of(call), info_in(call, 0).strides_in_bytes(), least_iterations(), [&](Window part) {
        constexpr int64_t kBatchBytes = 8192;
        const ThreadScratch batches(2 * kBatchBytes);
        std::byte* muls = batches.data();
        std::byte* adds = muls + kBatchBytes;
        const Window::Dimension channels = part[axis_];
        KernelCall alone = call;
        alone.splitter = nullptr;
        for (int64_t first = channels.start(); first < channels.end();
             first += kBatchBytes / size) {
          const int64_t count = std::min(kBatchBytes / size, channels.end() - first);
          convert_coefficients(mul, call.origins[input(kMul)], first, count, type, isa(), muls);
          convert_coefficients(add, call.origins[input(kAdd)], first, count, type, isa(), adds);
          part.set(axis_, {first, first + count});
          alone.window = part == window() ? nullptr : &part;
          compute_part(alone, muls, adds);
        }
      });
}

/// The coefficients are dense, and start at the first channel of the call's window.
void CpuAddMulAddKernel::compute_part(const KernelCall& call, const std::byte* muls,
                                      const std::byte* adds) const {
  const auto start = [&](size_t k) {
    return call.window != nullptr
               ? start_of(view_of(info_in(call, k), call.origins[k]), *call.window)
               : call.origins[k];
  };
  // Origins do not say whether they are read or written.
  std::byte* const origins[] = {start(0),
                                start(input(kX1)),
                                start(input(kX2)),
                                const_cast<std::byte*>(muls),
                                const_cast<std::byte*>(adds),
                                start(has_sum() ? 1 : 0)};
  const KernelCall placed{origins, call.splitter};
  call.is_as_configured() ? loop_->run(placed, cost()) : Loop(*this, call).run(placed, cost());
}

const char* CpuAddMulAddKernel::name() const {
  return implementation_ != nullptr ? implementation_->name.c_str() : "CpuAddMulAddKernel";
}

}  // namespace lanewise
